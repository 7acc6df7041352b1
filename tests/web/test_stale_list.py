from tests.support import add, git
from tests.web.support import read
from vecmory_mcp.records import Draft


def test_the_stale_list_has_every_way_in_which_a_memory_can_be_stale(client, workspace, project):
    def commit():
        git(project, "add", "-A")
        git(project, "commit", "--allow-empty", "-qm", "A change")

    (project / "shop").mkdir()
    gone = [project / "setup.py", project / "shop" / "Rates"]
    for file in [*gone, project / "shop" / "cart.py"]:
        file.write_text(file.name, encoding="utf-8")
    git(project, "init", "-qb", "main")
    commit()
    stale = [
        Draft("The version is in setup.py"),
        Draft("Tax is in shop/Rates"),
        Draft("Duty is in shop\\Rates"),
        Draft("Round down", paths=("shop/Rates",)),
        Draft("Coupons stack", branch="coupons"),
    ]
    fresh = [Draft("Totals are in shop/cart.py"), Draft("Prices are in cents")]
    git(project, "switch", "-qc", "coupons")
    (project / "coupons.py").write_text("stack = True", encoding="utf-8")
    commit()
    add(workspace, *stale, *fresh)
    git(project, "switch", "-q", "main")
    for file in gone:
        file.unlink()
    commit()

    page = read(client.get("/memories?stale=1"))
    assert [draft for draft in stale + fresh if draft.text in page] == stale
