"""The diff that a change is shown with."""

from dreaming.planning.diffs import diff
from dreaming.records.changes import FileEdit


def numbered_rules(start, stop):
    return "".join(f"- é rule {number}\n" for number in range(start, stop))


def test_the_diff_of_a_long_file_has_the_right_lines_and_no_secret_from_beside_them():
    key = "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n" * 50 + "-----END PRIVATE KEY-----\n"
    head = numbered_rules(0, 9000)
    tail = numbered_rules(9000, 18000)
    edit = FileEdit(
        path="/a",
        before=f"{head}{key}{tail}".encode(),
        after=f"{head}{key}- new\n{tail}".encode(),
    )
    hunk = diff([edit]).splitlines()[2:]  # After the two lines that name the file.
    assert hunk == [
        "@@ -9000,4 +9000,5 @@",
        " - é rule 8999",
        " [redacted private-key]",
        "+- new",
        " - é rule 9000",
        " - é rule 9001",
    ]
