"""`from_app`. The app in `test_fastapi.py` is called this way too."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from fastapi import BackgroundTasks, FastAPI, Request
from fastapi.responses import RedirectResponse, StreamingResponse

from tercet import Client, SettingError
from tercet.gateway.openapi import from_app
from tests.gateway.openapi.support import call


def shop(events, **options):
    @asynccontextmanager
    async def lifespan(_):
        events.append("started")
        yield {"stock": 7}
        events.append("stopped")

    app = FastAPI(title="Shop", lifespan=lifespan, **options)

    @app.post("/order")
    def order(request: Request, later: BackgroundTasks):
        async def mail():
            await asyncio.sleep(0.01)
            events.append("mailed")

        later.add_task(mail)
        return getattr(request.state, "stock", None)

    @app.post("/old")
    def old():
        return RedirectResponse("/order")

    @app.get("/search")
    def search(mode: str):
        async def chunks():
            yield b"start"
            if mode == "break":
                raise RuntimeError("the password")
            while True:
                await asyncio.sleep(0 if mode == "flood" else 60)
                yield b"x" * 100

        return StreamingResponse(chunks())

    return app


async def test_the_app_starts_finishes_its_work_and_stops():
    events = []
    assert await call(from_app(shop(events, openapi_url=None)), "old") == (False, "7")
    assert events == ["started", "mailed", "stopped"]


async def test_an_app_that_something_else_runs():
    events = []
    assert await call(from_app(shop(events), lifespan=False), "order") == (False, "null")
    assert events == ["mailed"]


async def test_any_asgi_app_that_serves_its_document():
    inner = shop([], openapi_url="/spec")

    async def app(scope, receive, send):
        assert scope["type"] == "http"
        await inner(scope, receive, send)

    assert await call(from_app(app, openapi="/spec"), "order") == (False, "null")
    with pytest.raises(SettingError, match="404"):
        from_app(app)


@pytest.mark.parametrize(
    ("mode", "timeout", "said"),
    [("break", 30, "500"), ("flood", 30, "size limit"), ("hang", 0.1, "did not answer")],
)
async def test_a_reply_that_is_not_whole_is_an_error(mode, timeout, said):
    failed, text = await call(from_app(shop([]), timeout=timeout, max_reply_bytes=1000), "search", mode=mode)
    assert failed and said in text and "password" not in text


async def test_an_app_that_cannot_start_says_why():
    @asynccontextmanager
    async def lifespan(_):
        raise OSError("no database")
        yield

    app = FastAPI(lifespan=lifespan)
    app.post("/a")(lambda: None)
    with pytest.raises(Exception, match="no database"):
        async with Client(from_app(app)):
            pass
