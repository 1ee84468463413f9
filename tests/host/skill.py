"""One skill, on disk."""

REFUNDS = "skill://refunds/SKILL.md"


def write_skill(skills):
    (folder := skills / "refunds").joinpath("letters").mkdir(parents=True)
    (folder / "SKILL.md").write_text(
        "---\nname: refunds\ndescription: Refund an order.\n---\nCheck the date.\n"
    )
    (folder / "letters/sorry.md").write_text("We are sorry.")
    return folder
