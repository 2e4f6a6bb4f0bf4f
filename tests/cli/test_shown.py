"""What the commands print."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ROOT, documents, embed_here, write_jsonl
from wordvec.shown import printable, without_credentials

ESCAPES = "\x1b]0;owned\x07\x9b2J\u202e"


def is_harmless(text):
    return not set(text) & set("\x1b\x07\x9b\u202e")


def test_escapes_in_a_columns_or_files_name_do_not_reach_the_terminal(cli, tmp_path):
    (path := tmp_path / f"{ESCAPES}.csv").write_text(f"a{ESCAPES},b\n1,2\n")
    printed = cli("prepare", path, "--out", tmp_path / "out")
    assert (printed.code, is_harmless(printed.err)) == (2, True)
    assert r"'a\u001b]0;owned" in printed.err


def test_nor_do_those_in_a_document_and_json_still_holds_them(cli, cbow, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [{"id": ESCAPES, "text": f"ship {ESCAPES}"}])
    embed_here(cbow, source, tmp_path / "out", keep="text")
    plain, as_json = (cli("search", tmp_path / "out", "ship", *flag) for flag in ([], ["--json"]))
    assert "owned" in plain.out
    assert is_harmless(plain.out + as_json.out)
    assert as_json.json["results"][0]["id"] == ESCAPES


@given(st.text())
def test_printable_json_is_the_same_json(text):
    assert json.loads(printable(json.dumps(text, ensure_ascii=False))) == text


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://host/path?token=s3cret", "https://host/path"),
        ("https://host/#s3cret", "https://host/"),
        (
            "postgresql+psycopg://me:s3/c@ret@host/db?password=s3cret",
            "postgresql+psycopg://host/db",
        ),
        ("https://host?user=me@home&token=s3cret", "https://..."),
        ("sqlite:////home/me@work/#1/mlflow.db", "sqlite:////home/me@work/#1/mlflow.db"),
    ],
)
def test_an_address_is_shown_without_its_secrets(address, shown):
    assert without_credentials(f"at {address} today") == f"at {shown} today"


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(400, explain=f"cannot serve {self.path}")

    do_POST = do_GET

    def log_message(self, *_):
        pass


def test_a_token_in_the_tracking_uri_is_not_printed(cli, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        uri = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{uri}/?token=s3cret")
        printed = cli("similar", "models:/name@champion", "ship")
        server.shutdown()
    assert (printed.code, uri in printed.err) == (2, True)
    assert "s3cret" not in printed.err


def test_a_summary_says_that_ids_are_hashes_every_time(cli, cbow, tmp_path):
    source = write_jsonl(
        tmp_path / "in.jsonl", [{"text": text} for text in ("ship", "ship", "soup")]
    )
    for status in ("done", "unchanged"):
        printed = cli("embed", cbow.folder, source, "--out", tmp_path / "out", "--json")
        assert [printed.json[key] for key in ("status", "hashed_ids", "repeats")] == [status, 2, 1]
        assert "2 ids are hashes of the text" in printed.err
        assert "1 repeats collapsed" in printed.err


def test_files_left_out_are_listed_by_kind_in_the_summary_and_the_report(cli, cbow, workdir):
    write_jsonl(Path("in/rows.jsonl"), documents(5))
    for name in ("a.png", "b.PNG", "<b>.xlsx", ".DS_Store"):
        Path("in", name).touch()
    workflow = ROOT / "workflows" / "embed.yaml"
    printed = cli("run", workflow, "input=in", f"embed.model={cbow.folder}", "--json")
    left_out = printed.stages["embed"]["left_out"]
    assert {kind: found["count"] for kind, found in left_out.items()} == {".png": 2, ".xlsx": 1}
    assert "files left out: 2 .png, 1 .xlsx" in printed.err
    page = Path(printed.json["report"]).read_text()
    assert "in/b.PNG" in page
    assert "in/&lt;b&gt;.xlsx" in page
