"""`eventlens demo --live` and its generated stream."""

import os
import re
import signal
import subprocess
import sys

import httpx
import pytest

from eventlens.evaluate.simulator.newsday import NEWS, newsday


def test_the_stream_is_in_order_and_in_plain_words():
    posts = newsday()
    times = [post["created_at"] for post in posts]
    assert times == sorted(times) and posts == newsday()
    assert not [post for post in posts if re.search(r"[<>()|@]", post["text"])]


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_demo_alerts_to_the_news_alone_and_leaves_nothing_behind(tmp_path, ending):
    command = [sys.executable, "-m", "eventlens", "demo", "--live", "--speed", "600"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        try:
            lines = []
            for line in demo.stdout:
                lines.append(line)
                if "has ended" in line:
                    break
            site, token = re.search(r"(http://\S+)\?token=(\S+)", "".join(lines)).groups()
            client = httpx.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False)
            with client:
                assert client.get(f"{site}api/overview").json()["demo"]
                rising = client.get(f"{site}api/now").json()["events"]
        finally:
            demo.send_signal(ending)
        assert demo.wait(30) == 0
    breaking = [line for line in lines if "Breaking" in line]
    assert len(breaking) == len(NEWS)
    assert all(news.town in line for news, line in zip(NEWS, breaking, strict=True))
    assert {event["place"].split(",")[0] for event in rising[:2]} == {"York", "Bristol"}
    assert list(tmp_path.iterdir()) == []
