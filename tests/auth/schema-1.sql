-- One sign-in in schema 1, with its expiry put far off. Never change this file.
BEGIN TRANSACTION;
CREATE TABLE tercet_signin_access_tokens (
	digest TEXT NOT NULL,
	family_digest TEXT NOT NULL,
	scope TEXT NOT NULL,
	expires_at DOUBLE NOT NULL,
	PRIMARY KEY (digest)
);
INSERT INTO "tercet_signin_access_tokens" VALUES('5e4a47caa67fb660d45a13e99a42d9bb7c50b13ab29079595d02924724899ac3','d34a569ab7aaa54dacd715ae64953455d86b768846cd0085ef4e9e7471489b7b','notes:read',100000000000.0);
CREATE TABLE tercet_signin_clients (
	server TEXT NOT NULL,
	id TEXT NOT NULL,
	name TEXT NOT NULL,
	redirect_uris JSON NOT NULL,
	secret_digest TEXT,
	fetch_again_at DOUBLE,
	used BOOLEAN NOT NULL,
	expires_at DOUBLE NOT NULL,
	PRIMARY KEY (server, id)
);
INSERT INTO "tercet_signin_clients" VALUES('https://notes.example/mcp http://127.0.0.1:1','app','An app','["http://127.0.0.1:1/done"]','9ff8278106c46b52456973f938bea3a25dcc873017ee0bbfebee5a59a1b070ab',NULL,1,100000000000.0);
CREATE TABLE tercet_signin_schema (
	version INTEGER NOT NULL
);
INSERT INTO "tercet_signin_schema" VALUES(1);
CREATE TABLE tercet_signin_sign_ins (
	family_digest TEXT NOT NULL,
	server TEXT NOT NULL,
	client_id TEXT NOT NULL,
	subject TEXT NOT NULL,
	claims JSON NOT NULL,
	scope TEXT NOT NULL,
	credential_digest TEXT NOT NULL,
	code_challenge TEXT,
	redirect_uri TEXT,
	provider_tokens TEXT NOT NULL,
	checked_at DOUBLE NOT NULL,
	locked_until DOUBLE NOT NULL,
	expires_at DOUBLE NOT NULL,
	PRIMARY KEY (family_digest)
);
INSERT INTO "tercet_signin_sign_ins" VALUES('d34a569ab7aaa54dacd715ae64953455d86b768846cd0085ef4e9e7471489b7b','https://notes.example/mcp http://127.0.0.1:1','app','ann','{"sub": "ann"}','notes:read','82d62deb1207d33f85b466f3558918726bc18d533711be1f4ad0692de13da610',NULL,NULL,'gAAAAABrOQgOEB5HE1-CMLaGAFU53vQdo0kBjibZeylvZFLAURad4FF0elCW8dY-qr_BEqpZA5h9L_Qb6L8NIawOgU1BWp-l387LTie4bCm2orRyflL7TGJ7Lg2e0uzlxKCK6Hgh1U3UkVkRYFx1gz_MYtIc4Sr0c0kV2aWq1I94f704INawBr7GrJbaNiGGR9UeTxwue64-uaZmrph48_ykNrc_xpUASp6BOSzjF0aMeDvAHzWKwQ97oG7VJSrd7ukmiwuuVrq3t35fGVPCO2ccINH2Gih07g',1.7988997267037708759e+09,0.0,100000000000.0);
CREATE TABLE tercet_signin_visits (
	state_digest TEXT NOT NULL,
	browser_digest TEXT NOT NULL,
	encrypted TEXT NOT NULL,
	expires_at DOUBLE NOT NULL,
	PRIMARY KEY (state_digest)
);
CREATE INDEX ix_tercet_signin_clients_expires_at ON tercet_signin_clients (expires_at);
CREATE INDEX ix_tercet_signin_visits_expires_at ON tercet_signin_visits (expires_at);
CREATE INDEX ix_tercet_signin_sign_ins_expires_at ON tercet_signin_sign_ins (expires_at);
CREATE INDEX ix_tercet_signin_sign_ins_subject ON tercet_signin_sign_ins (subject);
CREATE INDEX ix_tercet_signin_access_tokens_expires_at ON tercet_signin_access_tokens (expires_at);
COMMIT;
