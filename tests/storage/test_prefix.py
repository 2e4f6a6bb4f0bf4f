"""S3 with credentials that reach one prefix of a bucket."""

import os
import subprocess
import sys

from tests.support import documents, write_jsonl
from wordvec.storage.files import share
from wordvec.storage.paths import locate

SCRIPT = """
import sys
from wordvec.cli.main import main
from wordvec.jobs.runtime import without_ray

with without_ray():
    for source in ("team/*.jsonl", "team/absent", "other"):
        code = main(["prepare", f"s3://bucket/{source}", "--out", "s3://bucket/team/语料 1"])
        print(code, file=sys.stderr)
"""


def test_the_prefix_itself_is_a_folder_and_what_lies_outside_is_refused(s3_environment, tmp_path):
    share(write_jsonl(tmp_path / "a.jsonl", documents(30)), locate("s3://bucket/team/a.jsonl"))
    environment = os.environ | {"AWS_ACCESS_KEY_ID": "team"}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True
    )
    prepared, first, absent, second, outside, third = done.stderr.splitlines()
    assert (first, second, third) == ("0", "2", "2"), done.stderr
    assert "30 documents" in prepared
    assert "team/absent: no such file" in absent
    assert "s3://bucket/other" in outside
    assert "Access Denied" in outside
