"""A TCP proxy that holds back each direction by half of a round trip: `python -m benches.delay --help`."""

import argparse
import contextlib
import queue
import socket
import threading
import time


def carry(source: socket.socket, sink: socket.socket, seconds: float) -> None:
    """Reading goes on while earlier bytes wait, as on a long cable."""
    in_flight: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def deliver() -> None:
        with contextlib.suppress(OSError):
            for due, data in iter(in_flight.get, (0.0, b"")):
                time.sleep(max(due - time.monotonic(), 0))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    threading.Thread(target=deliver).start()
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            in_flight.put((time.monotonic() + seconds, data))
    in_flight.put((0.0, b""))


def host_and_port(address: str) -> tuple[str, int]:
    host, port = address.rsplit(":", 1)
    return host, int(port)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listen", type=host_and_port, required=True)
    parser.add_argument("--server", type=host_and_port, required=True)
    parser.add_argument("--milliseconds", type=float, required=True, help="added to each round trip")
    args = parser.parse_args()
    with socket.create_server(args.listen) as listener:
        while True:
            ends = listener.accept()[0], socket.create_connection(args.server)
            for source, sink in (ends, ends[::-1]):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=carry, args=(source, sink, args.milliseconds / 2000)).start()


if __name__ == "__main__":
    main()
