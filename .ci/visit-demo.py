"""Start `PROGRAM demo --serve`, and fetch each page with all that it loads. Usage: visit-demo.py PROGRAM"""

import re
import signal
import subprocess
import sys
import urllib.request

PAGES = ("/", "/questions", "/questions/1", "/standings", "/record", "/organise", "/organise/people", "/audit")

with subprocess.Popen([sys.argv[1], "demo", "--serve", "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
    try:
        address, _, secret = next(line for line in server.stdout if "/join/" in line).strip().partition("/join/")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.addheaders = [("Authorization", f"Bearer {secret}")]
        for page in PAGES:
            html = direct.open(address + page, timeout=120).read().decode()
            for part in re.findall(r'"(/static/[^"]+)"', html):
                direct.open(address + part, timeout=120).close()
    finally:
        server.send_signal(signal.SIGINT)
print(f"Visited {len(PAGES)} pages.")
sys.exit(server.returncode)
