import pytest

from tests.web.support import put, read, state

OWN = "http://127.0.0.1:4321"


@pytest.mark.parametrize(
    "address", ["/", "/?token=", "/?token=wrong", "/?token=r%C3%A9", "/static/style.css", "/none"]
)
def test_nothing_is_served_without_the_token(stranger, address):
    response = stranger.get(address)
    assert "vecmory ui" in read(response, 403)
    assert "set-cookie" not in response.headers


def test_a_wrong_cookie_is_refused(stranger):
    read(stranger.get("/", headers={"Cookie": "vecmory-4321=wrong; vecmory-1=right"}), 403)


def test_a_browser_swaps_the_token_for_a_cookie_and_a_clean_address(stranger):
    response = stranger.get("/search?token=right&mode=broad", headers={"Sec-Fetch-Site": "none"})
    [swap] = response.history
    assert swap.headers["set-cookie"] == "vecmory-4321=right; Path=/; HttpOnly; SameSite=Strict"
    assert swap.headers["referrer-policy"] == "no-referrer"
    assert (response.status_code, response.url) == (200, f"{OWN}/search?mode=broad")


def test_a_client_without_cookies_is_served_by_the_token_alone(stranger, workspace):
    id = put(workspace, "Prices are cents.")
    response = stranger.get(f"/memories/{id}?token=right", follow_redirects=False)
    assert "Prices are cents." in read(response)
    assert "token" not in response.text
    stranger.cookies.clear()
    stranger.post(f"/memories/{id}/forget?token=right")
    assert state(workspace, id) == "forgotten"


@pytest.mark.parametrize("host", ["example.test:4321", "127.0.0.1:1", "127.0.0.1", ""])
def test_another_host_is_refused_even_with_the_token(stranger, host):
    read(stranger.get("/?token=right", headers={"Host": host}), 403)


def test_localhost_is_this_machine_too(stranger):
    read(stranger.get("/?token=right", headers={"Host": "localhost:4321"}))


@pytest.mark.parametrize("origin", ["http://example.test", "http://127.0.0.1:1", "null"])
def test_another_origin_can_neither_read_nor_change(client, workspace, origin):
    id, headers = put(workspace, "Prices are cents."), {"Origin": origin}
    read(client.get("/", headers=headers), 403)
    read(client.post(f"/memories/{id}/forget?token=right", headers=headers), 403)
    assert state(workspace, id) == "active"


def test_the_cookie_alone_changes_nothing(client, workspace):
    id = put(workspace, "Prices are cents.")
    del client.headers["Origin"]
    read(client.post(f"/memories/{id}/forget"), 403)
    read(client.get(f"/memories/{id}/forget"), 405)
    assert state(workspace, id) == "active"


def test_every_response_forbids_scripts_frames_and_other_hosts(stranger):
    for address in ("/", "/?token=right", "/static/style.css", "/none"):
        policy = stranger.get(address).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "script" not in policy and "unsafe" not in policy
