"""An HTTP proxy on loopback, which forwards plain requests and tunnels the rest."""

import base64
import contextlib
import select
import socket
import socketserver
import threading
from urllib.parse import quote, urlsplit


class _Handler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        proxy = self.server.proxy
        head = list(iter(lambda: self.rfile.readline().decode().rstrip("\r\n"), ""))
        method, target, _ = head[0].split()
        credentials = next((line for line in head if line.lower().startswith("proxy-authorization:")), "")
        if proxy.login and credentials.rpartition(" ")[2] != base64.b64encode(":".join(proxy.login).encode()).decode():
            proxy.refused += 1
            self.wfile.write(b"HTTP/1.1 %d Refused\r\nContent-Length: 0\r\n\r\n" % proxy.refusal)
            # Closing with the request unread would reset the connection, and lose the answer.
            self.connection.shutdown(socket.SHUT_WR)
            self.rfile.read()
            return
        proxy.methods.append(method)
        address = urlsplit(f"//{target}" if method == "CONNECT" else target)
        with socket.create_connection((address.hostname, address.port)) as upstream, contextlib.suppress(OSError):
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                headers = [line for line in head[1:] if line != credentials]
                start = f"{method} {target.partition(address.netloc)[2]} HTTP/1.1"
                upstream.sendall("\r\n".join([start, *headers, "", ""]).encode())
            _relay(self.connection, upstream)


def _relay(one, other):
    while True:
        [ready, *_] = select.select([one, other], [], [])[0]
        if not (data := ready.recv(65536)):
            return
        (other if ready is one else one).sendall(data)


@contextlib.contextmanager
def serving(login=None):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.daemon_threads = True
        server.proxy = Proxy(server.server_address[1], login)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.proxy
        finally:
            server.shutdown()


class Proxy:
    def __init__(self, port, login):
        self.port = port
        self.login = login
        #: The first method of each connection that was let through.
        self.methods = []
        self.refusal = 407
        self.refused = 0
        self.url = self.url_with(*login) if login else f"http://127.0.0.1:{port}"

    def url_with(self, user, password):
        return f"http://{quote(user, safe='')}:{quote(password, safe='')}@127.0.0.1:{self.port}"
