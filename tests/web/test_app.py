"""The review page over plain HTTP, and the report that is saved as one file."""

import html
import os
import re
import socket
import sqlite3
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support.doubles import Fails
from support.pages import SCRIPT, VIEW_PATHS, every_address, serving

import dreaming
from dreaming.web.app import TABS

# A style or a script with all that is in it, or any other tag, as in "<style>p {}</style>" or "<p>".
MARKUP = re.compile(r"(?s)<(style|script)>.*?</\1>|<[^>]*>")


@pytest.fixture
def site(machine):
    """The page, with three open changes."""
    machine.hears_rules(3)
    machine.run()
    with serving(machine) as site:
        yield site


def files_and_ledger(machine):
    with closing(sqlite3.connect(machine.ledger / "ledger.sqlite3")) as db:
        return machine.snapshot(), list(db.iterdump())


def visible_text(response):
    text = html.unescape(MARKUP.sub(" ", response.text))
    return " ".join(text.split())


def test_only_this_users_own_tab_is_let_in(site, machine):
    form = {"act": "accept", "change": site.open_changes()}
    before = files_and_ledger(machine)

    responses = []
    for path in (*VIEW_PATHS, "/nowhere", "/?token=", "/?token=%C3%A9", "/?ticket="):
        responses.append(site.request(path, token=False))
    assert len(VIEW_PATHS) == len(TABS)
    for path in VIEW_PATHS:
        responses.append(site.request(path, form, token=False))
        for host in ("shop.example", "127.0.0.1:1", ""):
            responses.append(site.request(path, Host=host))
            responses.append(site.request(path, form, Host=host))
        for origin in ("http://shop.example", "null"):
            responses.append(site.request(path, Origin=origin))
            responses.append(site.request(path, form, Origin=origin))
        responses.append(site.request(path, form, Origin="http://127.0.0.1:1"))
        responses.append(site.request(path, form, Origin=None))

    for response in responses:
        assert response.status == 403
        assert "pnpm" not in response.text
        assert site.token not in response.text
    assert site.host.startswith("127.0.0.1:")
    assert files_and_ledger(machine) == before

    assert site.request("/", form).status == 303
    assert machine.index.exists()


def test_a_get_changes_nothing_and_every_answer_has_a_strict_policy(site, machine):
    machine.apply(site.open_changes()[0][:8])
    dreaming.sessions("pnpm", machine.options())  # The first search builds its index, which is in the ledger.
    before = files_and_ledger(machine)
    odd_addresses = (
        f"/?act=accept&change={site.open_changes()[0]}",
        "/run?act=run",
        "/hooks?act=install-hooks",
        "/?page=99999999999999&project=/",
        f"/entry?file={machine.ledger}/config.toml&line=1",
        "/entry?file=%00&line=-1&id=%00",
        "/conversation?session=%00&around=0&at=x",
        "/sessions?q=%22%00*&page=99999999",
    )
    for path in (*every_address(site), *odd_addresses, "/nowhere"):
        response = site.request(path)
        expected_status = 404 if path == "/nowhere" else 200
        assert response.status == expected_status
        policy = response.getheader("content-security-policy")
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        assert "frame-ancestors 'none'" in policy
        assert not re.search(r'(?:src|href|action)="(?:https?:)?//', response.text)
    assert files_and_ledger(machine) == before


def test_a_double_click_writes_once(site, machine):
    form = {"act": "accept", "change": site.open_changes()[0]}
    with ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(lambda _: site.request("/", form), range(4)))
    responses.sort(key=lambda response: response.status)
    assert [response.status for response in responses] == [303, 409, 409, 409]
    assert "has been applied since this page showed it" in visible_text(responses[1])
    assert [entry.act for entry in dreaming.log(machine.options())] == ["apply", "run"]


def test_a_stale_tab_cannot_accept_what_was_rejected_or_reworded_elsewhere(site, machine):
    rejected, reworded, untouched = site.open_changes()
    dreaming.reject([rejected[:8]], machine.options())
    dreaming.edit(reworded[:8], "Something else.", machine.options())
    before = files_and_ledger(machine)

    def accept(*changes):
        return visible_text(site.request("/", {"act": "accept", "change": changes}))

    assert "has been rejected" in accept(untouched, rejected)
    assert "has changed" in accept(reworded)
    assert "has gone" in accept("abcd1234.x")
    assert files_and_ledger(machine) == before
    assert len(site.open_changes()) == 2


def test_a_file_edited_meanwhile_is_left_alone_and_what_was_typed_is_kept(site, machine):
    change = site.open_changes()[0]
    for waiting in dreaming.pending(machine.options()):
        machine.write(machine.vault / waiting.memory_id, "Mine.\n")
    before = machine.snapshot()
    for act in ("accept", "edit-accept"):
        response = site.request("/", {"act": act, "change": change, "text": "My careful words."})
        assert response.status == 409
        assert ".md changed since this plan was made" in visible_text(response)
        assert "My careful words." in response.text
    assert machine.snapshot() == before


def test_a_bad_form_says_what_is_wrong(site, machine):
    change = site.open_changes()[0]

    def submit(**form):
        return visible_text(site.request("/", form))

    assert "Nothing was selected" in submit(act="accept")
    assert "not something this page does" in submit(act="burn", change=change)
    assert "empty text" in submit(act="edit", change=change, text=" ")
    assert "not a place that this page offers" in submit(
        act="accept", change=change, **{f"to-{change[:8]}": "instructions:other.md"}
    )
    assert "not a project of this page" in submit(act="remove-memory", project="/", memory="x")
    assert "not a project of this page" in submit(act="slim", project="/")
    assert "has changed since" in submit(act="remove-memory", project=machine.project, memory="x")
    assert "not the latest estimate" in submit(act="start-with-model")
    assert "too much text" in submit(act="edit", change=change, text="x" * 2**20)


def test_empty_and_broken_views_say_what_to_do(machine):
    with serving(machine) as site:
        for path in VIEW_PATHS:
            text = visible_text(site.request(path))
            assert "Run now" in text
            assert "dreaming run" not in text
        machine.configure("mode = ")
        response = site.request("/memory")
        assert response.status == 500
        assert "Correct the file" in visible_text(response)


def test_memory_shows_origin_and_pin_and_what_never_loads_and_follows_hand_edits(machine):
    machine.hears_rules(1)
    machine.run()
    machine.apply()
    machine.write("AGENTS.md", "- Prices are in cents. <!-- pin -->\n")
    for number in range(205):
        last_note = machine.note(f"fact-{number}", f"Shelf {number} holds item{number}.")
    machine.note("lost", "Nobody lists this.", listed=False)

    with serving(machine) as site:

        def search(query):
            return visible_text(site.request(f"/memory?{query}"))

        assert re.search(r"Learned from 2 sessions.*2 quotes", search("q=PNPM"))
        assert re.search(r"1 entry .*cents.*loads always pinned", search("show=pinned"))
        never = search("show=never")
        assert re.search(r"10,000 in all.*more never load.*7 entries.*stops reading.*The index omits it", never)
        assert "Page 2 of 5" in search("page=2")

        time.sleep(0.02)  # The file system's clock is coarse.
        last_note.write_text(last_note.read_text().replace("holds", "once held"))
        assert "once held item204" in search("q=item204")
        machine.note("new", "A zebra crossing.", listed=False)
        assert "zebra" in search("q=crossing")


def test_effect_and_runs_show_charts_with_their_text_spending_and_health(machine, model):
    machine.note("exports", "Always use named exports.", type="feedback", created="2026-01-01")
    machine.hears(*["always use named exports"] * 6)
    with serving(machine.at(3)) as site:
        effect = site.request("/effect?backtest=yes")
        (rule_address,) = [path for path in every_address(site) if path.startswith("/rule?")]
        rule = site.request(rule_address)
        machine.at(0).run(model=model.model, mode="auto")
        runs = site.request("/runs")

    assert re.search(r"Came up again Always use.*In 6 sessions.*Ready in time for", visible_text(effect))
    assert re.search(r"As a table.*It came up 6 times.*always use named", visible_text(rule))
    expected = r"Something is wrong.*Run again.*of the \$25.00 for 30 days.*As a table.*2026-04-01 1 run"
    assert re.search(expected, visible_text(runs))


def test_all_projects_share_one_inbox_and_keep_their_own_memory(machine):
    blog = machine.folder / "blog"
    machine.write(blog / "CLAUDE.md", "- Posts are in Markdown.\n")
    machine.hears_rules(1)
    machine.hears(*["always use named exports"] * 2, cwd=blog)
    machine.run(project=None, all_projects=True)
    with serving(machine, "review", "--web", "--no-browser", "--all-projects") as site:
        assert len(site.open_changes()) == 2
        assert "Posts are" in site.request(f"/memory?project={blog}").text
        assert "Posts are" not in site.request(f"/memory?project={machine.project}").text
        for path in every_address(site):
            assert site.request(path).status == 200
        stamp = re.search(r'name="memory" value="(\w+)"', site.request(f"/memory?project={blog}").text)[1]
        form = {"act": "remove-memory", "memory": stamp}
        assert site.request("/memory", form | {"project": machine.project}).status == 409
        assert site.request("/memory", form | {"project": blog}).status == 303
    assert not (blog / "CLAUDE.md").read_text()


def test_the_browser_gets_a_ticket_that_works_once_and_never_the_token(machine):
    opened = machine.folder / "opened"
    browser = machine.write(machine.bin / "browser", f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o755)
    machine.env["BROWSER"] = str(browser)
    with serving(machine, "review", "--web") as site:
        while not opened.exists() or not opened.read_text():
            time.sleep(0.01)
        path = opened.read_text().strip().removeprefix(f"http://{site.host}")
        assert site.token not in path
        assert site.request(path, token=False).getheader("location") == f"/?token={site.token}"
        assert site.request(path, token=False).status == 403


def test_a_port_that_is_taken_is_named(machine):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _, port = listener.getsockname()
        result = machine.cli("review", "--web", "--no-browser", "--port", port)
    assert result.exit_code == 2
    assert "cannot be used" in result.stderr


def test_the_demo_has_the_page_too_and_touches_nothing(machine):
    before = machine.snapshot()
    with serving(machine, "demo", "--web", "--no-browser") as site:
        assert site.request("/", {"act": "accept", "change": site.open_changes()}).status == 303
        assert "3 applied" in visible_text(site.request("/runs"))
    assert machine.snapshot() == before
    assert not machine.ledger.exists()


def test_the_report_is_one_private_file_with_nothing_to_run_or_fetch(machine):
    machine.hears_rules(3)
    machine.apply(machine.run().changes[0].id)
    assert machine.cli("report", "--html", "out.html").exit_code == 0
    report = Path("out.html")
    page = report.read_text()
    for view in ("inbox", "memory", "effect", "runs"):
        assert f'id="{view}"' in page
    assert not re.search(r'<script|<form|<button|src=|href="(?!#|data:)', page)

    machine.write("CLAUDE.md", "Mine.")
    assert "is no report" in machine.cli("report", "--html", "CLAUDE.md").stderr
    assert "Could not write" in machine.cli("report", "--html", "CLAUDE.md/x.html").stderr
    assert Path("CLAUDE.md").read_text() == "Mine."

    if sys.platform == "win32":
        pytest.skip("Windows has no mode for a file's owner alone.")
    assert stat.S_IMODE(report.stat().st_mode) == 0o600


def test_markup_and_escape_codes_stay_text_in_every_report(machine):
    nasty = f"{SCRIPT} [a](http://x.example) \x1b[2J\x1b]0;t\x07 \u202e"
    machine.commit({"CLAUDE.md": f"- Use pnpm, not npm. {nasty}\n- See `gone/{SCRIPT}.md` ``` {nasty}\n"})
    machine.hears(*[f"use pnpm, not npm. {nasty}"] * 6)
    machine.hears(*[f"never edit the <b>generated\x1b[31m client. {nasty}"] * 2)
    change = machine.at(0).run().changes[0]
    dreaming.deepen([change.id], machine.options(), note=nasty)

    terminal_commands = (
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
    for command in terminal_commands:
        shown = machine.cli(*command.split(), input="", color=True).output
        assert not re.search(r"\x1b\[2J|\x1b\]|\x07|\u202e|generated\x1b", shown), command

    for command in ("report --markdown", "report --week --markdown", "mine"):
        rendered = MarkdownIt().render(machine.cli(*command.split()).stdout)
        assert "&lt;" in rendered
        assert not re.search(r"<script|<img|<a |<b>|\x1b", rendered), command

    machine.cli("report", "--html", "out.html")
    page = Path("out.html").read_text()
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<img|\x1b|\u202e", page)


@pytest.mark.parametrize("by", ["the button", "Ctrl-C"])
def test_stopping_a_run_ends_the_agents_program(machine, double, by):
    model = double("claude-cli")
    model.will(Fails("timeout"))
    machine.hears_rules(1)
    child_file = model.folder / "child"
    with serving(machine) as site:
        site.request("/run", {"act": "run"})
        while "refresh" in site.request("/run").headers:
            time.sleep(0.05)
        question = re.search(r'name="question" value="(\w+)"', site.request("/run").text)[1]
        site.request("/run", {"act": "start-with-model", "question": question})
        while not child_file.exists() or not child_file.read_text():
            assert "refresh" in site.request("/run").headers
            time.sleep(0.05)
        process_group = os.getpgid(int(child_file.read_text()))
        if by == "the button":
            site.request("/run", {"act": "stop"})
            while "refresh" in site.request("/run").headers:
                time.sleep(0.05)
            assert "You stopped it" in visible_text(site.request("/run"))
    with pytest.raises(ProcessLookupError):
        os.kill(process_group, 0)  # The program leads its group. Signal 0 only asks whether it is there.
    assert len(model.requests) == 1
