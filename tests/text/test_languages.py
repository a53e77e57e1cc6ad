"""Other languages. The sentences are model-written."""

from pathlib import Path

import pytest

from dreaming.text import languages

# A wish in two wordings, its opposite, and things that are neither a wish nor a correction.
SAID = {
    "es": (
        "no, usa pnpm, no npm",
        "por favor, usa pnpm en vez de npm",
        "usa npm, no pnpm",
        "¿por qué no usas pnpm?",
        "No hay problema, gracias",
    ),
    "pt": (
        "não, use pnpm, não npm",
        "por favor, use pnpm em vez de npm",
        "use npm, não pnpm",
        "por que você não usa pnpm?",
        "Não tem problema, obrigado",
    ),
    "fr": (
        "non, utilise pnpm, pas npm",
        "utilise pnpm au lieu de npm",
        "utilise npm, pas pnpm",
        "pourquoi pnpm, pas npm ?",
        "Pas de souci, merci",
    ),
    "de": (
        "nein, verwende pnpm, nicht npm",
        "bitte pnpm statt npm verwenden",
        "verwende npm, nicht pnpm",
        "warum pnpm statt npm?",
        "Nein danke, kein Problem",
    ),
    "zh": (
        "不对\uff0c用pnpm\uff0c不要用npm",
        "请使用pnpm而不是npm",
        "用npm\uff0c不要用pnpm",
        "为什么不要用npm\uff1f",
        "不要紧\uff0c谢谢",
    ),
    "ja": (
        "違う、npmではなくpnpmを使って",
        "npmじゃなくてpnpmを使ってください。",
        "pnpmではなくnpmを使って",
        "なぜnpmではなくpnpmですか\uff1f",
        "気にしないでください",
    ),
    "ko": (
        "아니요, npm 말고 pnpm 써",
        "npm 대신 pnpm을 사용하세요",
        "pnpm 말고 npm 써",
        "왜 npm 말고 pnpm을 쓰나요?",
        "걱정하지 마세요",
    ),
}
OWN_WORDS = [
    ("nunca edites los archivos generados", "no edites los archivos generados"),
    ("bearbeite niemals die generierten Dateien", "bitte bearbeite nie generierte Dateien"),
    ("永远不要修改生成的文件", "请不要修改生成的文件。"),
    ("生成ファイルは編集しないでください", "生成ファイルを絶対に編集しないで"),
    ("생성된 파일은 수정하지 마세요", "절대 생성된 파일을 수정하지 마"),
]


@pytest.mark.parametrize("name", SAID)
def test_a_wish_in_two_wordings_is_one_lesson_until_it_is_reversed(machine, name):
    first, second, opposite, *_ = SAID[name]
    machine.hears(first, second)
    (change,) = machine.run().changes
    assert (change.sessions, change.evidence[0].correction, "pnpm" in change.text.lower()) == (2, True, True)
    machine.hears(opposite, opposite)
    assert [each.lower().rstrip(".") for each in machine.lessons()] == [opposite]


@pytest.mark.parametrize("name", SAID)
def test_a_question_or_a_polite_word_is_no_correction_and_no_lesson(machine, name):
    machine.hears(*SAID[name][3:] * 3)
    assert (machine.signals("redirection"), machine.lessons()) == ([], [])


@pytest.mark.parametrize("wordings", OWN_WORDS)
def test_repetition_and_memory_are_matched_with_no_english_word_and_no_spaces(machine, wordings):
    machine.hears(*wordings)
    assert [each.sessions for each in machine.run().changes] == [2]
    machine.note("known", wordings[0], created="2026-06-01")
    assert machine.lessons() == []


def test_each_language_is_marked_as_model_written():
    files = sorted((Path(languages.__file__).parent / "data/languages").iterdir())
    assert [each.stem for each in files if "Model-written" in each.read_text().splitlines()[0]] == sorted(SAID)
