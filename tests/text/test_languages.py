"""Wishes in languages other than English. The sentences are model-written."""

from pathlib import Path
from typing import NamedTuple

import pytest

from dreaming.text import languages


class Messages(NamedTuple):
    correction: str
    same_wish: str
    opposite_wish: str
    question: str
    polite_word: str


MESSAGES = {
    "es": Messages(
        correction="no, usa pnpm, no npm",
        same_wish="por favor, usa pnpm en vez de npm",
        opposite_wish="usa npm, no pnpm",
        question="¿por qué no usas pnpm?",
        polite_word="No hay problema, gracias",
    ),
    "pt": Messages(
        correction="não, use pnpm, não npm",
        same_wish="por favor, use pnpm em vez de npm",
        opposite_wish="use npm, não pnpm",
        question="por que você não usa pnpm?",
        polite_word="Não tem problema, obrigado",
    ),
    "fr": Messages(
        correction="non, utilise pnpm, pas npm",
        same_wish="utilise pnpm au lieu de npm",
        opposite_wish="utilise npm, pas pnpm",
        question="pourquoi pnpm, pas npm ?",
        polite_word="Pas de souci, merci",
    ),
    "de": Messages(
        correction="nein, verwende pnpm, nicht npm",
        same_wish="bitte pnpm statt npm verwenden",
        opposite_wish="verwende npm, nicht pnpm",
        question="warum pnpm statt npm?",
        polite_word="Nein danke, kein Problem",
    ),
    "zh": Messages(
        correction="不对\uff0c用pnpm\uff0c不要用npm",
        same_wish="请使用pnpm而不是npm",
        opposite_wish="用npm\uff0c不要用pnpm",
        question="为什么不要用npm\uff1f",
        polite_word="不要紧\uff0c谢谢",
    ),
    "ja": Messages(
        correction="違う、npmではなくpnpmを使って",
        same_wish="npmじゃなくてpnpmを使ってください。",
        opposite_wish="pnpmではなくnpmを使って",
        question="なぜnpmではなくpnpmですか\uff1f",
        polite_word="気にしないでください",
    ),
    "ko": Messages(
        correction="아니요, npm 말고 pnpm 써",
        same_wish="npm 대신 pnpm을 사용하세요",
        opposite_wish="pnpm 말고 npm 써",
        question="왜 npm 말고 pnpm을 쓰나요?",
        polite_word="걱정하지 마세요",
    ),
}
# "Never edit the generated files", in two wordings that have no English word.
NATIVE_WORDINGS = [
    ("nunca edites los archivos generados", "no edites los archivos generados"),
    ("bearbeite niemals die generierten Dateien", "bitte bearbeite nie generierte Dateien"),
    ("永远不要修改生成的文件", "请不要修改生成的文件。"),
    ("生成ファイルは編集しないでください", "生成ファイルを絶対に編集しないで"),
    ("생성된 파일은 수정하지 마세요", "절대 생성된 파일을 수정하지 마"),
]


@pytest.mark.parametrize("language", MESSAGES)
def test_a_wish_in_two_wordings_is_one_lesson_until_it_is_reversed(machine, language):
    messages = MESSAGES[language]
    machine.hears(messages.correction, messages.same_wish)
    (change,) = machine.run().changes
    assert change.sessions == 2
    assert change.evidence[0].correction
    assert "pnpm" in change.text.lower()

    machine.hears(messages.opposite_wish, messages.opposite_wish)
    (lesson,) = machine.lessons()
    assert lesson.lower().rstrip(".") == messages.opposite_wish


@pytest.mark.parametrize("language", MESSAGES)
def test_a_question_or_a_polite_word_is_no_correction_and_no_lesson(machine, language):
    messages = MESSAGES[language]
    for _ in range(3):
        machine.hears(messages.question, messages.polite_word)
    assert machine.signals("redirection") == []
    assert machine.lessons() == []


@pytest.mark.parametrize("wordings", NATIVE_WORDINGS)
def test_repetition_and_memory_are_matched_with_no_english_word_and_no_spaces(machine, wordings):
    machine.hears(*wordings)
    (change,) = machine.run().changes
    assert change.sessions == 2
    machine.note("known", wordings[0], created="2026-06-01")
    assert machine.lessons() == []


def test_each_language_is_marked_as_model_written():
    folder = Path(languages.__file__).parent / "data/languages"
    files = sorted(folder.iterdir())
    assert [file.stem for file in files] == sorted(MESSAGES)
    for file in files:
        first_line = file.read_text("utf-8").splitlines()[0]
        assert "Model-written" in first_line, file.name
