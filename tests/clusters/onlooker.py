"""What a user without keys gets from the ports of a test's private machine."""

import subprocess
import sys

_GREETING = """
import socket, ssl, sys

context = ssl.create_default_context()
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
for port in sys.argv[1:]:
    for wrap in (lambda plain: plain, context.wrap_socket):
        connection = socket.create_connection(("127.0.0.1", port), timeout=60)
        try:
            connection = wrap(connection)
            connection.sendall(b"GET /health HTTP/1.0\\r\\n\\r\\n")
            answer = connection.recv(100)
        except (ssl.SSLError, ConnectionError):
            continue
        if answer and answer[0] != 21:  # That is TLS's refusal.
            print(port)
            break
"""


def ports(enter):
    """The ports on which that machine's Python processes listen, each with its address."""
    listing = subprocess.check_output([*enter, "ss", "-tlnp"], text=True).splitlines()
    places = (
        line.split()[3].rpartition(":") for line in listing if '"python' in line or '"dask' in line
    )
    return {int(port): address for address, _, port in places}


def answering(enter, numbers):
    """Those of its ports that answer without keys, in plain text or over TLS, as dask would."""
    command = [*enter, sys.executable, "-P", "-c", _GREETING, *map(str, numbers)]
    return set(map(int, subprocess.check_output(command).split()))
