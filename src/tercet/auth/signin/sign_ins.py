"""A sign-in's life: who its tokens stand for, and whether the provider and `allow` still vouch for them."""

import asyncio
from dataclasses import asdict, replace
from secrets import token_urlsafe
from time import monotonic, time

from tercet.auth.signin.encryption import Encryption
from tercet.auth.signin.providers import ProviderTokens, UserRefused
from tercet.auth.signin.settings import SignIn
from tercet.auth.signin.store import SignInRecord, Store
from tercet.auth.verifier import digest
from tercet.core.failures import logger, unavailable
from tercet.core.peers import Caller
from tercet.protocol.errors import ToolError
from tercet.protocol.wire import Json

# By this a scanner knows a leaked token, and any other token is refused without a query.
ACCESS_TOKEN_PREFIX = "tercet_"
_REMEMBERED_SECONDS = 3  # How long a revoked token can go on working.
_REMEMBERED_TOKENS = 10_000
_CODE_SECONDS = 120
_RENEW_BEFORE_SECONDS = 60
_LOCK_SECONDS, _LOCK_WAIT_SECONDS = 60, 10


def new_credential(predecessor: str | None = None) -> str:
    """A code; or the refresh token that follows a code or another refresh token."""
    return f"{predecessor.partition('.')[0] if predecessor else token_urlsafe(16)}.{token_urlsafe(32)}"


def family_digest(credential: str) -> str:
    return digest(credential.partition(".")[0])


class SignIns:
    def __init__(self, settings: SignIn, issuer: str, store: Store, encryption: Encryption) -> None:
        self._settings, self._issuer, self._store, self._encryption = settings, issuer, store, encryption
        self._callers: dict[str, tuple[Caller, float]] = {}
        self._checks: dict[str, asyncio.Task[SignInRecord | None]] = {}

    async def caller_of(self, token: str) -> Caller | None:
        known = self._callers.get(token)
        if known and monotonic() < known[1]:  # The gate checks the expiry each time.
            return known[0]
        if not token.startswith(ACCESS_TOKEN_PREFIX):
            return None
        until = monotonic() + _REMEMBERED_SECONDS
        if not (found := await self._store.run(self._store.access_token, digest(token))):
            return None
        record, scope, expires_at = found
        # A user who has lost a scope since loses it in every token.
        granted = self._settings.rules.granted_to(record.claims)
        scopes = granted.intersection(scope.split())
        caller = Caller(record.subject, scopes, record.client_id, self._issuer, expires_at, record.claims)
        if len(self._callers) >= _REMEMBERED_TOKENS:
            self._callers.clear()
        self._callers[token] = caller, until
        return caller

    def forget_callers(self) -> None:
        """Let a revocation hold at once on this worker."""
        self._callers = {}

    async def end_all_of(self, subject: str) -> None:
        await self._store.run(self._store.end_sign_ins_of, subject)
        self.forget_callers()

    async def admit(self, claims: Json) -> Caller:
        user = Caller(claims["sub"], issuer=self._issuer, claims=claims)
        try:
            admitted = await self._settings.admits(user)
        except Exception:
            logger.exception("The allow function failed for %r", user.subject)
            raise unavailable(
                "The server could not tell whether you are allowed. Its log says why."
            ) from None
        if not admitted:
            email = claims.get("email", "no verified address")
            raise UserRefused(f"allow does not let in {user.subject!r}, with {email!r}")
        return user

    def new_record(
        self,
        code: str,
        user: Caller,
        tokens: ProviderTokens,
        *,
        client_id: str,
        scope: str,
        code_challenge: str,
        redirect_uri: str | None,
    ) -> SignInRecord:
        family = family_digest(code)
        return SignInRecord(
            family_digest=family,
            client_id=client_id,
            subject=user.subject,
            claims=dict(user.claims),
            scope=scope,
            credential_digest=digest(code),
            code_challenge=code_challenge,
            redirect_uri=redirect_uri,
            provider_tokens=self._encryption.encrypt(family, asdict(tokens)),
            checked_at=time(),
            expires_at=time() + _CODE_SECONDS,
        )

    async def provider_token(self, caller: Caller) -> str:
        record = await self._store.run(self._store.newest_sign_in, caller.subject, caller.client_id)
        if record and not (_is_fresh(self._tokens_in(record)) and self._is_recent(record)):
            record = await self.check_again(record)
        if not record or not (tokens := self._tokens_in(record)):
            raise ToolError("The user's sign-in has ended. They must sign in again.")
        return tokens.access_token

    def _is_recent(self, record: SignInRecord) -> bool:
        """A durable call outlives its access token, and must not act for a user who has been removed."""
        return time() < record.checked_at + self._settings.token_seconds

    async def check_again(self, record: SignInRecord) -> SignInRecord | None:
        """Renew the provider's tokens and the user's claims; or end the sign-in, and return None."""
        family = record.family_digest
        if family not in self._checks:
            self._checks[family] = asyncio.create_task(self._check_alone(record))
            self._checks[family].add_done_callback(lambda _: self._checks.pop(family))
        # A new refresh token from the provider must be stored even if the caller has left.
        return await asyncio.shield(self._checks[family])

    async def finish_checks(self) -> None:
        await asyncio.gather(*self._checks.values(), return_exceptions=True)

    async def _check_alone(self, seen: SignInRecord) -> SignInRecord | None:
        """A provider may take a second use of its refresh token for theft, so workers take turns."""
        store, family = self._store, seen.family_digest
        deadline = monotonic() + _LOCK_WAIT_SECONDS
        while not await store.run(store.lock, family, _LOCK_SECONDS):
            if not await store.run(store.sign_in, family):
                return None
            if monotonic() > deadline:
                raise unavailable("The sign-in is being renewed. Try again shortly.")
            await asyncio.sleep(0.1)
        try:
            record = await store.run(store.sign_in, family)
            return await self._check(record) if record and record.checked_at == seen.checked_at else record
        except UserRefused as error:
            logger.warning("A sign-in of %r has ended: %s", seen.subject, error)
            await store.run(store.end_sign_in, family)
            self.forget_callers()
            return None
        finally:
            await store.run(store.update_sign_in, family, locked_until=0)

    async def _check(self, record: SignInRecord) -> SignInRecord:
        store, provider, family = self._store, self._settings.provider, record.family_digest
        if not (tokens := self._tokens_in(record)):
            raise UserRefused("Its provider tokens were encrypted with a key that the server no longer has")
        id_token = None
        if tokens.refresh_token:
            tokens, id_token = await provider.refresh(tokens.refresh_token)
            record = replace(record, provider_tokens=self._encryption.encrypt(family, asdict(tokens)))
            await store.run(store.update_sign_in, family, provider_tokens=record.provider_tokens)
        claims = await provider.claims_of(tokens.access_token, id_token)
        if claims["sub"] != record.subject:
            raise UserRefused("The provider now names another user")
        await self.admit(claims)
        encrypted = self._encryption.encrypt(family, asdict(tokens))  # With the newest key.
        checked: Json = {"claims": claims, "checked_at": time(), "provider_tokens": encrypted}
        await store.run(store.update_sign_in, family, **checked)
        return replace(record, **checked)

    def _tokens_in(self, record: SignInRecord) -> ProviderTokens | None:
        fields = self._encryption.decrypt(record.family_digest, record.provider_tokens)
        return ProviderTokens(**fields) if fields else None


def _is_fresh(tokens: ProviderTokens | None) -> bool:
    return tokens is not None and (tokens.expires_at or float("inf")) > time() + _RENEW_BEFORE_SECONDS
