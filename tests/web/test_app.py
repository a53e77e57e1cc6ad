import html
import re
import socket
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support.pages import SCRIPT, serving

import dreaming

VIEWS = ("/", "/memory", "/effect", "/runs")


@pytest.fixture
def site(machine):
    machine.hears_rules(3)
    machine.run()
    with serving(machine) as served:
        yield served


def everything(machine):
    with closing(sqlite3.connect(machine.ledger / "ledger.sqlite3")) as db:
        return machine.snapshot(), list(db.iterdump())


def text(answer):
    return " ".join(html.unescape(re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", " ", answer.text)).split())


def test_only_this_users_own_tab_is_let_in(site, machine):
    form, before = {"act": "accept", "change": site.marks()}, everything(machine)
    refused = [
        *(site.ask(path, token=False) for path in (*VIEWS, "/nowhere", "/?token=", "/?token=%C3%A9", "/?ticket=")),
        site.ask("/", form, token=False),
        *(site.ask("/", given, Host=host) for given in (None, form) for host in ("shop.example", "127.0.0.1:1", "")),
        *(site.ask("/", given, Origin=origin) for given in (None, form) for origin in ("http://shop.example", "null")),
        site.ask("/", form, Origin="http://127.0.0.1:1"),
        site.ask("/", form, Origin=None),
    ]
    assert {each.status for each in refused} == {403}
    assert not any(word in each.text for each in refused for word in ("pnpm", site.token))
    assert site.host.startswith("127.0.0.1:")
    assert everything(machine) == before
    assert site.ask("/", form).status == 303
    assert machine.index.exists()


def test_a_get_changes_nothing_and_every_answer_has_a_strict_policy(site, machine):
    before = everything(machine)
    for path in (*VIEWS, f"/?act=accept&change={site.marks()[0]}", "/?page=99999999999999&project=/", "/nowhere"):
        answer = site.ask(path)
        policy = answer.getheader("content-security-policy")
        assert answer.status == (404 if path == "/nowhere" else 200)
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        assert "frame-ancestors 'none'" in policy
        assert not re.search(r'(?:src|href|action)="(?:https?:)?//', answer.text)
    assert everything(machine) == before


def test_a_double_click_writes_once(site, machine):
    form = {"act": "accept", "change": site.marks()[0]}
    with ThreadPoolExecutor(4) as pool:
        answers = sorted(pool.map(lambda _: site.ask("/", form), range(4)), key=lambda each: each.status)
    assert [each.status for each in answers] == [303, 409, 409, 409]
    assert "has been applied since this page showed it" in text(answers[1])
    assert [each.act for each in dreaming.log(machine.options())] == ["apply", "run"]


def test_a_stale_tab_cannot_accept_what_was_rejected_or_reworded_elsewhere(site, machine):
    first, second, third = site.marks()
    dreaming.reject([first[:8]], machine.options())
    dreaming.edit(second[:8], "Something else.", machine.options())
    before = everything(machine)
    for marks, said in (([third, first], "has been rejected"), ([second], "has changed"), (["abcd1234.x"], "has gone")):
        assert said in text(site.ask("/", {"act": "accept", "change": marks}))
    assert everything(machine) == before
    assert len(site.marks()) == 2


def test_a_file_edited_meanwhile_is_left_alone_and_what_was_typed_is_kept(site, machine):
    mark = site.marks()[0]
    machine.note("mine", "Prices are in cents.")
    before = machine.snapshot()
    for act in ("accept", "edit-accept"):
        answer = site.ask("/", {"act": act, "change": mark, "text": "My careful words."})
        assert answer.status == 409
        assert "MEMORY.md changed since this plan was made" in text(answer)
    assert "My careful words." in answer.text
    assert machine.snapshot() == before


def test_a_bad_form_says_what_is_wrong(site):
    mark = site.marks()[0]
    for form, said in (
        ({"act": "accept"}, "Nothing was selected"),
        ({"act": "burn", "change": mark}, "not something this page does"),
        ({"act": "edit", "change": mark, "text": " "}, "empty text"),
        ({"act": "edit", "change": mark, "text": "x" * 2**20}, "too much text"),
    ):
        assert said in text(site.ask("/", form))


def test_empty_and_broken_views_say_what_to_do(machine):
    with serving(machine) as site:
        assert all("dreaming run" in text(site.ask(path)) for path in VIEWS)
        machine.configure("mode = ")
        answer = site.ask("/memory")
        assert (answer.status, "Correct the file" in text(answer)) == (500, True)


def test_memory_shows_origin_pin_verdict_and_what_never_loads_and_follows_hand_edits(machine):
    machine.hears_rules(1)
    machine.run()
    machine.apply()
    machine.write("AGENTS.md", "- Prices are in cents. <!-- pin -->\n")
    for number in range(205):
        last = machine.note(f"fact-{number}", f"Shelf {number} holds item{number}.")
    machine.note("lost", "Nobody lists this.", listed=False)
    with serving(machine) as site:
        assert re.search(r"too early Learned from 2 sessions.*dreaming why", text(site.ask("/memory?q=PNPM")))
        assert re.search(r"1 entry .*cents.*loads always pinned", text(site.ask("/memory?show=pinned")))
        never = text(site.ask("/memory?show=never"))
        assert re.search(r"of 10,000 tokens.*more never load.*7 entries.*stops reading.*The index omits it", never)
        assert "Page 2 of 5" in text(site.ask("/memory?page=2"))
        time.sleep(0.02)  # The file system's clock is coarse.
        last.write_text(last.read_text().replace("holds", "once held"))
        assert "once held item204" in text(site.ask("/memory?q=item204"))
        machine.note("new", "A zebra crossing.", listed=False)
        assert "zebra" in text(site.ask("/memory?q=crossing"))


def test_effect_and_runs_show_charts_with_their_text_spending_and_health(machine, model):
    machine.commit({"CLAUDE.md": "- Use pnpm, not npm.\n"})
    machine.hears(*["use pnpm, not npm"] * 6)
    machine.at(0).run(model=model.model, mode="auto")
    with serving(machine.at(3)) as site:
        effect = site.ask("/effect")
        assert effect.text.count('role="img"') == effect.text.count("As a table") == 2
        assert re.search(
            r"ineffective.*Date.*failed 6 of 6.*waiting for 5 of 5.*of the \$25.00 for 30 days", text(effect)
        )
        assert re.search(r"Health: red.*Fix: dreaming run.*2026-04-01 1 run", text(site.ask("/runs")))


def test_all_projects_share_one_inbox_and_keep_their_own_memory(machine):
    other = machine.write(machine.folder / "blog/CLAUDE.md", "- Posts are in Markdown.\n").parent
    machine.hears_rules(1)
    machine.hears(*["always use named exports"] * 2, cwd=other)
    machine.run(project=None, all_projects=True)
    with serving(machine, "review", "--web", "--no-browser", "--all-projects") as site:
        assert len(site.marks()) == 2
        assert ["Posts are" in site.ask(f"/memory?project={each}").text for each in (other, machine.project)] == [
            True,
            False,
        ]


def test_the_browser_gets_a_ticket_that_works_once_and_never_the_token(machine):
    got = machine.folder / "opened"
    machine.write(machine.bin / "browser", f'#!/bin/sh\necho "$1" > {got}\n').chmod(0o755)
    machine.env["BROWSER"] = str(machine.bin / "browser")
    with serving(machine, "review", "--web") as site:
        while not (got.exists() and got.read_text()):
            time.sleep(0.01)
        path = got.read_text().strip().removeprefix(f"http://{site.host}")
        assert site.token not in path
        assert site.ask(path, token=False).getheader("location") == f"/?token={site.token}"
        assert site.ask(path, token=False).status == 403


def test_a_port_that_is_taken_is_named(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = machine.cli("review", "--web", "--no-browser", "--port", taken.getsockname()[1])
    assert (done.exit_code, "cannot be used" in done.stderr) == (2, True)


def test_the_demo_has_the_page_too_and_touches_nothing(machine):
    before = machine.snapshot()
    with serving(machine, "demo", "--web", "--no-browser") as site:
        assert site.ask("/", {"act": "accept", "change": site.marks()}).status == 303
        assert "3 applied" in text(site.ask("/runs"))
    assert machine.snapshot() == before
    assert not machine.ledger.exists()


def test_the_report_is_one_private_file_with_nothing_to_run_or_fetch(machine):
    machine.hears_rules(3)
    machine.apply(machine.run().changes[0].id)
    assert machine.cli("report", "--html", "out.html").exit_code == 0
    page = Path("out.html").read_text()
    assert all(f'id="{name}"' in page for name in ("inbox", "memory", "effect", "runs"))
    assert not re.search(r'<script|<form|<button|src=|href="(?!#|data:)', page)
    assert sys.platform == "win32" or Path("out.html").stat().st_mode & 0o777 == 0o600
    machine.write("CLAUDE.md", "Mine.")
    assert "is no report" in machine.cli("report", "--html", "CLAUDE.md").stderr
    assert "Could not write" in machine.cli("report", "--html", "CLAUDE.md/x.html").stderr
    assert Path("CLAUDE.md").read_text() == "Mine."


def test_markup_and_escape_codes_stay_text_in_every_report(machine):
    nasty = f"{SCRIPT} [a](http://x.example) \x1b[2J\x1b]0;t\x07 \u202e"
    machine.commit({"CLAUDE.md": f"- Use pnpm, not npm. {nasty}\n- See `gone/{SCRIPT}.md` ``` {nasty}\n"})
    machine.hears(*[f"use pnpm, not npm. {nasty}"] * 6, *[f"never edit the <b>generated\x1b[31m client. {nasty}"] * 2)
    change = machine.at(0).run().changes[0]
    dreaming.deepen([change.id], machine.options(), note=nasty)
    commands = (
        "run",
        "review",
        "log",
        "check",
        "measure --all",
        "backtest",
        "report",
        "recall",
        "stats",
        f"why {change.id}",
    )
    for words in commands:
        shown = machine.cli(*words.split(), input="", color=True).output
        assert not re.search(r"\x1b\[2J|\x1b\]|\x07|\u202e|generated\x1b", shown), words
    for words in ("report --markdown", "report --week --markdown", "mine"):
        rendered = MarkdownIt().render(machine.cli(*words.split()).stdout)
        assert "&lt;" in rendered
        assert not re.search(r"<script|<img|<a |<b>|\x1b", rendered), words
    machine.cli("report", "--html", "out.html")
    page = Path("out.html").read_text()
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<img|\x1b|\u202e", page)
