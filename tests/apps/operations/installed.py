"""Run by install.sh with an installed StudyVault's own Python, in an empty directory."""

import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx

import studyvault
from studyvault.demo import DOMAIN, PASSWORD

COMMAND = str(Path(sys.executable).with_name("studyvault"))


def check_pages(url):
    with httpx.Client(base_url=url, follow_redirects=True, trust_env=False, timeout=120) as client:
        client.get("/accounts/login/").raise_for_status()
        form = {
            "login": f"statistician@{DOMAIN}",
            "password": PASSWORD,
            "csrfmiddlewaretoken": client.cookies["csrftoken"],
        }
        home = client.post("/accounts/login/", data=form).raise_for_status().text
        study = re.search(r'href="(/studies/\w+/)"[^>]*>[^<]*ovarian panels: finished', home)[1]
        results = re.search(r'href="(/studies/\w+/results/\w{20}/)"', client.get(f"{study}results/").text)[1]
        page = client.get(results).raise_for_status().text
        assert "AUC" in page
        assets = set(re.findall(r'"(/static/[^"]+)"', page))
        assert any(asset.endswith(".css") for asset in assets), assets
        for asset in [*assets, "/static/studyvault/vendor/vega.min.js"]:
            assert client.get(asset).raise_for_status().content


def main():
    assert Path(studyvault.__file__).is_relative_to(sys.prefix), studyvault.__file__
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [COMMAND, "demo", "--port", str(port), "--report", "report.pdf", "--bundle", "bundle.zip"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            assert any("Ctrl-C stops it" in line for line in demo.stdout), "The demo stopped."
            check_pages(f"http://127.0.0.1:{port}")
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    assert Path("report.pdf").read_bytes().startswith(b"%PDF")
    subprocess.run([COMMAND, "verify", "bundle.zip"], check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
