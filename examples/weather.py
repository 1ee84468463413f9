"""One tool for one task, on top of two endpoints of Open-Meteo (https://open-meteo.com/en/docs).

    tercet run examples/weather.py

WEATHER_GEOCODING_URL and WEATHER_FORECAST_URL name other endpoints, such as your own Open-Meteo server's.
"""

import asyncio
import os
from typing import Annotated, TypeVar

import aiohttp
from pydantic import BaseModel, Field, ValidationError
from yarl import URL

from tercet import Context, NotFound, Server, ToolError
from tercet.http_client import HttpClient

GEOCODING = os.environ.get("WEATHER_GEOCODING_URL") or "https://geocoding-api.open-meteo.com/v1/search"
FORECAST = os.environ.get("WEATHER_FORECAST_URL") or "https://api.open-meteo.com/v1/forecast"
CODES = {  # WMO weather codes.
    "clear": (0, 1),
    "partly cloudy": (2,),
    "overcast": (3,),
    "fog": (45, 48),
    "drizzle": (51, 53, 55),
    "freezing rain or drizzle": (56, 57, 66, 67),
    "rain": (61, 63, 65),
    "snow": (71, 73, 75, 77, 85, 86),
    "showers": (80, 81, 82),
    "thunderstorms": (95, 96, 99),
}
SKIES = {code: sky for sky, codes in CODES.items() for code in codes}

Reply = TypeVar("Reply", bound=BaseModel)


class Place(BaseModel):
    name: str
    latitude: float
    longitude: float
    admin1: str = ""  # The state or region.
    country: str = ""
    country_code: str = ""


class Places(BaseModel):
    results: list[Place] = []  # Left out when nothing matches.


class Daily(BaseModel):
    time: list[str] = Field(min_length=1)
    weather_code: list[int | None]
    temperature_2m_min: list[float | None]
    temperature_2m_max: list[float | None]
    precipitation_sum: list[float | None]


class Weather(BaseModel):
    daily: Daily


class Day(BaseModel):
    date: str
    sky: str | None
    low_c: float | None
    high_c: float | None
    precipitation_mm: float | None


class Forecast(BaseModel):
    place: str
    days: list[Day]
    source: str = "Open-Meteo.com (CC BY 4.0)"


async def lifespan():
    async with HttpClient() as http:  # One client, so connections are reused.
        yield http


mcp = Server("weather", lifespan=lifespan)


async def get(http: HttpClient, url: str, shape: type[Reply], **params: str | float) -> Reply:
    address = URL(url).update_query(params)  # Keeps an ?apikey= in the setting.
    try:
        async with asyncio.timeout(10), http.request("GET", address) as reply:
            text = await reply.text(errors="replace")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise ToolError(f"Open-Meteo did not answer ({type(error).__name__}). Try again later.") from None
    if reply.status != 200:  # Its errors are JSON with a "reason".
        raise ToolError(f"Open-Meteo answered HTTP {reply.status}. {text[:200]}")
    try:
        return shape.model_validate_json(text)
    except ValidationError:
        raise ToolError("Open-Meteo's reply was empty or malformed. Try again later.") from None


async def locate(http: HttpClient, city: str) -> Place:
    name, *areas = [part.strip() for part in city.split(",")]
    for place in (await get(http, GEOCODING, Places, name=name, count=100 if areas else 1)).results:
        known = {each.casefold() for each in (place.admin1, place.country, place.country_code)}
        if known.issuperset(area.casefold() for area in areas):
            return place
    raise NotFound(f"No place matches {city!r}. Check the spelling, and write a region or country in full.")


@mcp.tool(annotations={"readOnlyHint": True, "openWorldHint": True})
async def get_forecast(city: str, ctx: Context, days: Annotated[int, Field(ge=1, le=16)] = 3) -> Forecast:
    """The sky, lows, highs and precipitation in a city, for each day from today.

    Args:
        city: Such as "Lyon". Where names repeat, add the region or country: "Paris, Texas".
    """
    place = await locate(ctx.lifespan, city)
    where = {"latitude": place.latitude, "longitude": place.longitude, "timezone": "auto"}
    wanted = ",".join(name for name in Daily.model_fields if name != "time")
    daily = (await get(ctx.lifespan, FORECAST, Weather, **where, daily=wanted, forecast_days=days)).daily
    return Forecast(
        place=", ".join(filter(None, (place.name, place.admin1, place.country))),
        days=[
            Day(date=date, sky=SKIES.get(code), low_c=low, high_c=high, precipitation_mm=wet)
            for date, code, low, high, wet in zip(*daily.model_dump().values(), strict=True)
        ],
    )


if __name__ == "__main__":
    mcp.run()
