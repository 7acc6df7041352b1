from tests.talking import talk


def test_the_search_page_shows_turns_as_text_with_no_link_to_a_memory(client, project):
    talk(project, "Add a <b>footer</b>.", "The footer is in.")
    page = client.get("/search", params={"q": "footer", "mode": "conversation"}).text
    assert "Add a &lt;b&gt;footer" in page and "agent: The footer is in." in page
    assert "turn-1" not in page
