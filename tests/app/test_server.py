"""Who is answered, and with what. Every request goes to a server that the test has started."""

from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from gumbelscan.app.server import serving


@pytest.fixture
def get(tracing):
    with tracing() as desk, serving(desk.app()) as address:
        url = urlsplit(address)

        def get(path="{token}", method="GET", body=None, **headers):
            connection = HTTPConnection(url.hostname, url.port)
            headers = {key: value.format(port=url.port) for key, value in headers.items()}
            connection.request(method, path.format(token=url.path), body, headers)
            with connection.getresponse() as response:
                answer = response.status, response.read(), response.headers
            connection.close()
            return answer

        get.port = url.port
        yield get


def test_it_listens_on_loopback_only(get):
    listening = [each.laddr for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN]
    assert [each.ip for each in listening if each.port == get.port] == ["127.0.0.1"]


def test_it_needs_the_token_and_its_own_host_and_origin(get):
    assert get()[0] == get(Host="localhost:{port}")[0] == get(Origin="http://127.0.0.1:{port}")[0] == 200
    for path in ("/", "/scans/0/picture", "/wrong/scans/0/picture", "/%C3%A9/"):
        assert get(path)[0] == 403
    for headers in ({"Host": "site.test:{port}"}, {"Origin": "http://site.test"}, {"Origin": "null"}):
        assert get(**headers)[0] == get("{token}finish", "POST", "{}", **headers)[0] == 403
    assert get(Origin="http://127.0.0.1:1")[0] == 403


def test_it_serves_nothing_but_the_given_scans(get, scans):
    (scans / "notes.txt").write_text("private")
    assert get("{token}scans/4/picture")[1].startswith(b"BM")
    for path in ("scans/5/picture", "scans/-1/picture", "thumbnails/5.jpg", "scans/notes.txt", "../scans/notes.txt"):
        assert get("{token}" + path)[0] == 404


def test_the_page_may_load_from_nowhere_else_and_keeps_its_address_to_itself(get):
    headers = get()[2]
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("same-origin", "no-store")


def test_a_request_that_makes_no_sense_is_refused(get):
    for body in ("", "[]", '{"name": "a", "closed": false, "clicks": [[1e9, 0, true, 0]]}'):
        assert get("{token}scans/0/follow", "POST", body)[0] == 400
