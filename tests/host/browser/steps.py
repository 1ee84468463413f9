"""What a user does on the page."""


def column(page, noun):
    return page.get_by_role("region", name=f"· {noun}")


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def pick(page, noun, name):
    column(page, noun).get_by_role("button", name=name).click()
    return column(page, noun)


def call(page, name, **arguments):
    tools = pick(page, "tools", name)
    for field, value in arguments.items():
        tools.get_by_label(field, exact=True).fill(str(value))
    press(tools, "Call")
    return tools


def result(place):
    return place.get_by_role("region", name="Result")


def send(box, text):
    box.fill(text)
    box.press("Enter")


def new_chat(page):
    """Gives the message box, once a server is connected."""
    page.get_by_role("button", name="tokens").first.wait_for()
    page.get_by_role("tab", name="Chat").click()
    press(page, "New chat")
    page.get_by_text("Who controls what").wait_for()
    return page.get_by_label("Message", exact=True)
