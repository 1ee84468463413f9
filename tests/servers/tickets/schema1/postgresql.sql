SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE TEXT SEARCH DICTIONARY public.ticket_stems (
    TEMPLATE = pg_catalog.snowball,
    language = 'english' );
CREATE TEXT SEARCH CONFIGURATION public.ticket_text (
    PARSER = pg_catalog."default" );
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR asciiword WITH public.ticket_stems;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR word WITH public.ticket_stems;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR numword WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR email WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR url WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR host WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR sfloat WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR version WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR hword_numpart WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR hword_part WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR hword_asciipart WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR numhword WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR asciihword WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR hword WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR url_path WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR file WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR "float" WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR "int" WITH simple;
ALTER TEXT SEARCH CONFIGURATION public.ticket_text
    ADD MAPPING FOR uint WITH simple;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.tercet_help_desk (
    version integer NOT NULL,
    revision bigint NOT NULL,
    last_ticket bigint NOT NULL,
    open_tickets bigint NOT NULL
);
CREATE TABLE public.ticket_events (
    revision bigint NOT NULL,
    ticket_id bigint NOT NULL,
    at text NOT NULL,
    actor text,
    action text NOT NULL,
    text text
);
CREATE TABLE public.ticket_words (
    id bigint NOT NULL,
    title tsvector NOT NULL,
    words tsvector NOT NULL
);
CREATE TABLE public.tickets (
    id bigint NOT NULL,
    title text NOT NULL,
    priority integer NOT NULL,
    status text NOT NULL,
    assignee text,
    created_at text NOT NULL,
    updated_at text NOT NULL,
    body text NOT NULL,
    resolution_note text
);
INSERT INTO public.tercet_help_desk VALUES (1, 7, 3, 1);
INSERT INTO public.ticket_events VALUES (1, 1, '2027-01-02T13:48:15Z', 'support', 'created', NULL);
INSERT INTO public.ticket_events VALUES (2, 2, '2027-01-02T13:48:15Z', 'support', 'created', NULL);
INSERT INTO public.ticket_events VALUES (4, 1, '2027-01-02T13:48:15Z', 'support', 'assigned', 'agent@example.com');
INSERT INTO public.ticket_events VALUES (5, 2, '2027-01-02T13:48:15Z', 'support', 'commented', 'Routers rebooted.');
INSERT INTO public.ticket_events VALUES (6, 1, '2027-01-02T13:48:15Z', 'support', 'closed', 'Cleared the rollers.');
INSERT INTO public.ticket_events VALUES (7, 3, '2027-01-02T13:48:15Z', 'support', 'deleted', NULL);
INSERT INTO public.ticket_words VALUES (2, '''cafe'' ''down'' ''vpn''', '''cafe'' ''down'' ''reboot'' ''router'' ''vpn'' ''何'' ''何重'' ''如'' ''如何'' ''密'' ''密码'' ''码'' ''置'' ''置密'' ''重'' ''重置''');
INSERT INTO public.ticket_words VALUES (1, '''jam'' ''printer''', '''2'' ''clear'' ''jam'' ''keep'' ''printer'' ''roller'' ''the'' ''tray''');
INSERT INTO public.tickets VALUES (2, 'Café VPN down', 0, 'open', NULL, '2027-01-02T13:48:15Z', '2027-01-02T13:48:15Z', '如何重置密码', NULL);
INSERT INTO public.tickets VALUES (1, 'Printer jam', 1, 'closed', 'agent@example.com', '2027-01-02T13:48:15Z', '2027-01-02T13:48:15Z', 'Tray 2 keeps jamming.', 'Cleared the rollers.');
ALTER TABLE ONLY public.ticket_events
    ADD CONSTRAINT ticket_events_pkey PRIMARY KEY (revision);
ALTER TABLE ONLY public.ticket_words
    ADD CONSTRAINT ticket_words_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (id);
CREATE INDEX ticket_events_by_ticket ON public.ticket_events USING btree (ticket_id, revision);
CREATE INDEX ticket_words_anywhere ON public.ticket_words USING gin (words);
CREATE INDEX ticket_words_in_title ON public.ticket_words USING gin (title);
CREATE INDEX tickets_by_assignee ON public.tickets USING btree (assignee, id);
CREATE INDEX tickets_by_severity ON public.tickets USING btree (status, priority, id);
