import os

from hypothesis import settings

from tests.support.services import postgres_server, postgres_url, redis_url  # noqa: F401

os.environ["TERCET_ASK_IN_BROWSER"] = "0"  # Only a test that means to may open one.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
