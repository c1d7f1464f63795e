"""An author's everyday edits to a paper, after `init` has drafted its audit."""

import json
import re

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.papers.audit.drafting.project import draft_project
from upscale_audit.papers.audit.drafting.updating import update_ledger

BICUBIC = "| Bicubic | 28.42 | 25.99 | 25.96 | 23.14 |\n"
LANCZOS = "| Lanczos | 28.80 | 26.21 | 26.10 | 23.30 |\n"
OURS = "| Ours | **29.04** | **26.38** | **26.20** | **23.41** |\n"
ROWS = BICUBIC + LANCZOS + OURS
WEAK_RIVAL = "| Sharpen | 28.91 | 26.30 | 26.15 | 23.35 |\n"
STRONG_RIVAL = "| Sharpen | 29.50 | 26.30 | 26.15 | 23.35 |\n"
PAPER = f"""# Upscaling

Ours reaches 29.04 dB on Set5. Of 240 raters, 198 preferred it (82.5%).
It was rated higher, t(18) = 2.31, p = .033.

Table 1: PSNR on four test sets. The best is in bold.

| Method | Set5 ↑ | Set14 ↑ | B100 ↑ | Urban100 ↑ |
|---|---|---|---|---|
{ROWS}"""
CHECK = """import pytest
@pytest.mark.claim("paper.table-1", "{evidence}", expect={expect!r})
def test_it(check):
    {body}
"""


class Audit:
    def __init__(self, folder, run, text=PAPER):
        self.folder, self._run = folder / "audit", run
        self.paper = folder / "paper.md"
        self.paper.write_text(text, "utf-8")
        self.ledger = draft_project(self.paper, self.folder).ledger

    def run(self, *options, status):
        output = self._run("audit", "-q", "--disable-plugin-autoload", *options, module="pytest", status=status)
        last_line = output.stdout.rstrip().rpartition("\n")[2]
        assert ("failed" in last_line) == (status == 1)
        return output.stdout + output.stderr

    def revise(self, old, new):
        edit(self.paper, old, new)

    def update(self):
        return update_ledger(load_ledger(self.ledger.parent), [], [])

    def write_check(self, body, evidence="recomputed", expect=None):
        (self.folder / "check_it.py").write_text(CHECK.format(body=body, evidence=evidence, expect=expect), "utf-8")

    def pin_table(self):
        edit(self.ledger, 'id = "paper.table-1"', 'id = "paper.table-1"\nexpect = "fails"')

    @property
    def table(self):
        return load_ledger(self.ledger.parent).claims["paper.table-1"]


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


@pytest.fixture
def audit(tmp_path, run):
    return Audit(tmp_path, run)


@pytest.fixture
def wrong_audit(tmp_path, run):
    """The bold 29.04 is beaten from the start."""
    return Audit(tmp_path, run, PAPER.replace(LANCZOS, LANCZOS + STRONG_RIVAL))


def test_a_sound_paper_passes_and_an_update_leaves_it_alone(audit):
    before = audit.ledger.read_bytes()
    audit.run("--ledger-update", status=0)
    assert audit.ledger.read_bytes() == before


def test_reordered_rows_pass(audit):
    audit.revise(ROWS, OURS + LANCZOS + BICUBIC)
    audit.run(status=0)


def test_a_check_that_differs_fails_until_the_line_that_the_comment_names_is_removed(audit):
    audit.write_check('check.matches("Ours/Set5 ↑", 11.11)')
    assert "claims_own: paper.table-1: differs" in audit.run(status=1)
    settings = audit.folder / "pytest.ini"
    edit(settings, re.search(r"remove the next line\.\n(.*)", settings.read_text())[1], "")
    audit.run(status=0)


def test_a_pinned_check_passes(audit):
    audit.write_check('check.matches("Ours/Set5 ↑", 11.11)', expect="fails")
    audit.run(status=0)


@pytest.mark.parametrize("gate", ["-oclaims_own=true", "--fail-on=refuted", "--baseline=b.json --baseline-update"])
def test_an_unwritten_check_fails_every_gate(audit, gate):
    audit.write_check('check.unwritten("Write it.")', "original")
    assert "a check is unwritten. Write it." in audit.run("-oclaims_own=false", *gate.split(), status=1)


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        (ROWS, ROWS.replace("28.42", "**28.42**").replace("**29.04**", "29.04"), "28.42"),
        (LANCZOS, LANCZOS + STRONG_RIVAL, "29.50"),
        ("t(18)", "t(3)", ".033"),
    ],
    ids=["bold moves", "better rival", "degrees of freedom"],
)
def test_a_new_finding_fails_and_an_update_makes_it_a_refutation(audit, old, new, finding):
    audit.revise(old, new)
    assert re.search(rf"FAILED paper.md: .*{finding}", audit.run(status=1))
    assert "1 refuted" in audit.run("--ledger-update", status=1)
    audit.revise(new, old)
    audit.run("--ledger-update", status=0)


@pytest.mark.parametrize("loser", ["28.42", "28.80"])
def test_bold_that_moves_fails_even_where_check_finds_nothing(tmp_path, run, loser):
    audit = Audit(tmp_path, run, PAPER.replace(" ↑", ""))
    audit.revise("**29.04**", "29.04")
    audit.revise(loser, f"**{loser}**")
    assert "Ours/Set5: the ledger checks its mark" in audit.run(status=1)


def test_a_finding_in_a_sentence_that_no_claim_has_fails(audit):
    audit.revise("It was rated", "Of 80 experts, 20 agreed (52.0%). It was rated")
    assert "20 of 80" in audit.run(status=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (LANCZOS, LANCZOS + WEAK_RIVAL, "row “Sharpen” has figures that the ledger lacks"),
        (LANCZOS, "", "no such figure was found"),
        ("**", "", "the paper no longer marks it"),
        ("PSNR on four test sets", "Fidelity (PSNR)", "the paper does not have the words"),
    ],
    ids=["row added", "row removed", "marks removed", "caption reworded"],
)
def test_a_changed_table_fails_until_it_is_updated(audit, old, new, message):
    audit.revise(old, new)
    assert message in audit.run(status=1)
    audit.run("--ledger-update", status=0)
    assert audit.update() == []


def test_a_new_row_fails_a_drafted_table_that_has_no_inferred_arithmetic(tmp_path, run):
    audit = Audit(tmp_path, run, PAPER.replace("**", ""))
    assert not audit.table.inferred
    audit.write_check('check.matches("Ours/Set5 ↑", 29.04)')
    edit(audit.ledger, 'id = "paper.table-1"\ndraft = true', 'id = "paper.table-1"')
    audit.revise(LANCZOS, LANCZOS + WEAK_RIVAL)
    assert "row “Sharpen” has figures that the ledger lacks" in audit.run(status=1)
    audit.run("--ledger-update", status=0)


def test_an_update_puts_new_rows_and_columns_where_the_paper_has_them(audit):
    audit.revise(LANCZOS, LANCZOS + WEAK_RIVAL)
    for label, cell in (("Method", "Manga"), ("Bicubic", "24.8"), ("Lanczos", "25.1"), ("Sharpen", "25.2")):
        audit.revise(f"| {label} |", f"| {label} | {cell} |")
    audit.revise("| Ours |", "| Ours | **25.7** |")
    audit.revise("|---|\n", "|---|---|\n")
    changes = audit.update()
    assert {"paper.table-1: added the row Sharpen", "paper.table-1: added the column Manga"} <= set(changes)
    assert list(audit.table.table.rows) == ["Bicubic", "Lanczos", "Sharpen", "Ours"]
    assert audit.table.table.rows["Sharpen"] == ["25.2", "28.91", "26.30", "26.15", "23.35"]
    assert any(line.startswith("cell('Ours', 'Manga') >= max(") for line in audit.table.inferred)


def test_an_update_gives_no_row_the_figures_of_its_replacement(audit):
    audit.revise(LANCZOS, WEAK_RIVAL)
    audit.update()
    assert list(audit.table.table.rows) == ["Bicubic", "Sharpen", "Ours"]
    audit.run(status=0)


def test_an_update_does_not_fill_a_deleted_table_from_another(audit):
    before = audit.ledger.read_bytes()
    audit.revise("PSNR on four test sets", "Scores at another scale")
    audit.revise(ROWS, ROWS.replace(" 2", " 3").replace("*2", "*3"))
    assert audit.update() == [] and audit.ledger.read_bytes() == before


def test_an_update_reads_a_ledger_that_was_saved_on_windows(audit):
    audit.ledger.write_text(audit.ledger.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    audit.revise(LANCZOS, LANCZOS + WEAK_RIVAL)
    audit.update()
    assert list(audit.table.table.rows) == ["Bicubic", "Lanczos", "Sharpen", "Ours"]


def test_an_update_adds_rows_but_no_columns_to_a_table_that_a_person_wrote(audit):
    table = 'table = [["Method", "Set5"], ["Ours", "29.04"]]'
    claim = f'[[claim]]\nid = "paper.table-1"\nsection = "Table 1"\nstatement = "Scores."\n{table}'
    excuse = '[[excuse]]\nnumbers = ["28.42"]\nreason = "Quoted from elsewhere."'
    audit.ledger.write_text(f'[source]\ntitle = "t"\nfile = "../../paper.md"\n{claim}\n{excuse}\n', "utf-8")
    assert audit.update() == ["paper.table-1: added the row Lanczos"]
    assert audit.table.table.rows == {"Lanczos": ["28.80"], "Ours": ["29.04"]}


def test_an_update_follows_the_bold_to_a_new_winner(audit):
    audit.revise("| Ours | **29.04**", STRONG_RIVAL.replace("29.50", "**29.50**") + "| Ours | 29.04")
    audit.run("--ledger-update", status=0)
    (about_set5,) = (line for line in audit.table.inferred if "Set5" in line)
    assert about_set5.startswith("cell('Sharpen', 'Set5 ↑') >= max(")


def test_an_update_keeps_a_comparison_that_check_no_longer_makes(audit):
    audit.revise("**29.04**", "**39.04**")  # The text's 29.04 is now too far off for `check` to connect the two.
    assert "1 refuted" in audit.run("--ledger-update", status=1)


def test_an_update_that_would_break_the_ledger_writes_nothing(audit):
    edit(audit.ledger, 'id = "paper.table-1"', 'id = "paper.table-1"\nmargins = { "Lanczos/Set5 ↑" = "0.1" }')
    before = audit.ledger.read_bytes()
    audit.revise(LANCZOS, "")
    with pytest.raises(InputError, match=r"was not changed.*Lanczos/Set5"):
        audit.update()
    assert audit.ledger.read_bytes() == before


def test_an_update_of_figures_changes_nothing_else(tmp_path, run):
    table = "| Tray | Sown | Rate |\n|-|-|-|\n| A\\|B | 120 | 0.80 |\n| C | 90 | 0.85 |"
    audit = Audit(tmp_path, run, f"Of 240 beans, 198 sprouted (82.5%).\n\n{table}")
    before = audit.ledger.read_text("utf-8") + "# A remark\n"
    audit.ledger.write_text(before, "utf-8")
    audit.revise("198", "189")
    audit.revise("0.85", "0.58")
    assert len(audit.update()) == 2
    assert audit.ledger.read_text("utf-8") == before.replace("198", "189").replace("0.85", "0.58")


def test_a_pin_covers_its_own_finding(wrong_audit):
    wrong_audit.run(status=1)
    wrong_audit.pin_table()
    wrong_audit.run(status=0)
    wrong_audit.run("--claim=paper.s1", status=0)


def test_a_pin_covers_no_later_finding_in_its_claim(tmp_path, run):
    text = "Of 240 beans, 198 sprouted (85.2%), t(18) = 2.31, p = .033."
    audit = Audit(tmp_path, run, text)
    edit(audit.ledger, "draft = true", 'expect = "fails"')
    audit.run(status=0)
    audit.revise("t(18)", "t(3)")
    assert re.search(r"FAILED paper.md: .*\.033", audit.run(status=1))


def test_a_dismissal_is_shown_and_locked_and_lapses_when_a_number_changes(wrong_audit, tmp_path):
    keys = re.search(r"with (kind.*) and a reason", wrong_audit.run(status=1))[1].replace(", ", "\n")
    with wrong_audit.ledger.open("a", encoding="utf-8") as ledger:
        ledger.write(f'[[dismiss]]\n{keys}\nreason = "Sharpen saw the test set."\n')
    options = [
        "--ledger-update",
        "--claims-json=a.json",
        "--claims-html=a.html",
        "--baseline=b.json",
        "--baseline-update",
    ]
    assert "Reason: Sharpen saw the test set." in wrong_audit.run(*options, status=0)
    (finding,) = json.loads((tmp_path / "a.json").read_text("utf-8"))["coverage"][0]["findings"]
    assert (finding["printed"], finding["dismissed"]) == ("29.04", "Sharpen saw the test set.")
    for output in ("a.html", "b.json"):
        assert "Sharpen saw the test set." in (tmp_path / output).read_text("utf-8")

    wrong_audit.revise("29.50", "29.60")
    assert "No finding matches this [[dismiss]]" in wrong_audit.run("--ledger-update", status=1)


def test_a_paper_that_moved_is_an_error(audit):
    audit.paper.rename(audit.paper.with_name("final.md"))
    assert "the paper ../../paper.md was not found" in audit.run(status=2)
    audit.run("--claims-source=paper=final.md", status=0)


def test_a_run_with_no_paper_says_so_and_loads_no_reader(audit):
    edit(audit.ledger, 'file = "../../paper.md"', "")
    hook = "import sys\ndef pytest_unconfigure(): assert 'upscale_audit.papers' not in sys.modules"
    (audit.folder / "conftest.py").write_text(hook)
    assert "paper.toml names no paper" in audit.run(status=0)


@pytest.mark.parametrize(
    ("place", "file"),
    [
        ("repo/audit/p.md", "../p.md"),
        ("repo/docs/p.md", "../../docs/p.md"),
        ("home/user/secret/p.md", None),
        ("p.md", None),
    ],
)
def test_a_ledger_names_only_a_paper_in_its_project(write, tmp_path, place, file):
    (tmp_path / "repo/.git").mkdir(parents=True)
    ledger = draft_project(write(place, PAPER), tmp_path / "repo/audit").ledger
    assert load_ledger(ledger.parent).publications["p.s1"].source.file == file
    assert "secret" not in ledger.read_text("utf-8")


def test_the_command_that_init_prints_finds_a_paper_outside_the_project(write, run):
    said = run("init", write("elsewhere/far/p.md", PAPER), "-o", "project/audit").stdout
    command = said.partition("Next: pytest ")[2].split()
    assert "p (p.md): " in run(*command, "--disable-plugin-autoload", module="pytest").stdout
