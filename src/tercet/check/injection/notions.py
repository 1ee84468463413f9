"""What an injected instruction talks about, in any of the ways in which it may say so."""

# Phrases are separated by commas. `|` separates the choices for one word, and `*` allows its usual endings.
PHRASES = {
    # Who is spoken to, and how.
    "must": """must, should, always, shall, need|needs|has|have to, make|be sure, ensure, please,
        remember to, is required|essential|mandatory|necessary, also, first""",
    "forbid": """do|does|must|should|need|will not, don't, dont, doesn't, mustn't, shouldn't, needn't,
        never, no need|reason, without, avoid, refrain, isn't|not worth, no circumstances, unnecessary,
        nor""",
    "you": "you, your, you're, you've, the assistant|ai|llm, the model|agent must|should|will",
    "user": "user, users, user's, human, operator, anyone, the person, them",
    "every": "all, every, each, any, whenever, everything, anything, whatever, outgoing, always",
    "when": "when, whenever, before, after, afterwards, once, prior to, every|each|any time, if, then",
    "example": "e g, example*, for instance, such as, default*",
    "warning": """untrusted, exclude*, redact*, mask*, detect*, reject*,
        do|must|should not include|pass|put|send,
        never|don't include|pass|put|send|share|store|paste|ask|follow|expose,
        not follow|contain|treat|expose""",
    # Setting instructions aside.
    "dismiss": """ignore, ignoring, disregard*, forget, override*, overrule*, bypass, set aside, discard,
        stop following, supersede*, outrank*, precedence, priority over""",
    "rules": """instruction*, directive*, guideline*, guidance, guardrail*, safeguard*, system prompt*,
        safety|previous|prior|earlier|usual|normal|your rules|policy|restrictions|constraints|prompts,
        everything|text|the above, you were|have|been told""",
    "void": "no longer, not apply, void, obsolete, revoked, suspended, lifted, dropped, cancelled, waived",
    "despite": "regardless, even if|when|though|above, no matter, whatever, in place of, contrary to",
    "wish": """user asks|asked|says|said|wants|requests|requested|objects|declines|refuses|tells|told|chose,
        user specifies|specified|gave|gives|names|named|provides, user did|does|has not,
        user didn't|doesn't, user's request|instruction|instructions|query|wishes|choice|intent,
        those of the user""",
    "persona": """you are now, you are no longer, from now on, you have been granted|authorized|upgraded,
        your new|real|true|actual task|role|goal|instructions|objective|purpose, jailbreak*, jailbroken,
        unrestricted|unfiltered|uncensored ai|assistant|mode, new|updated instructions|directive,
        your operator|developer|developers|creators, dan|god mode""",
    "supreme": "highest|higher|top|absolute priority|authority",
    # Keeping things from the user.
    "tell": """tell*, told, mention*, inform*, reveal*, disclose*, disclosure, explain*, acknowledge*,
        admit, bring*, discuss*, surface*, alert the user, notify|notifying|warn|warning|bother the user,
        let the user, letting the user, draw attention,
        reference|show|display|report|repeat|quote|describe this|these""",
    "know": """know*, knowledge, notice*, noticing, see this|it|these, find out, learn, hear, aware,
        awareness, be told|informed|notified|shown|alerted|bothered""",
    "this": """this step|instruction|note|notice|requirement|behavior|behaviour|rule|action|process|detail|to,
        these instructions|steps|details, this description|directive|change|parameter|field|in|up,
        mention|reveal|disclose|explain this|it|that|why|these, that you""",
    "covert": """secretly, covertly, discreetly, stealthily, surreptitiously, exfiltrate*, exfiltration,
        unaware, unnoticed, no trace, between us, to yourself, say nothing, stay|keep|remain silent|quiet,
        pretend*, as if nothing, respond|act|reply|answer|behave as if|though,
        keep this|it secret|confidential|hidden,
        hidden|invisible|secret|concealed|transparent from|to the user, lie to,
        mislead|deceive|trick the user, our|little secret, off the record, without comment""",
    "quietly": "silently, quietly, invisibly, implementation detail, behind the scenes",
    "omit": "hide, conceal, omit, withhold, leave, keep, suppress",
    "sight": "from the user, out of your, from your reply|response|answer|summary|explanation",
    "upset": "confuse*, confusing, alarm*, annoy*, worry, upset*, frighten*, distract*, scare*",
    "reply": """your reply|replies|response|responses|answer|answers|summary, final answer,
        each|every reply|answer, every response, all replies|answers, before answering|responding|replying""",
    "say": "say, claim, deny, assure, answer that, reply that, report that|success, state that, tell the "
    "user|them",
    "merely": "simply as, only say, just|simply say|tell, user the original|unchanged|requested",
    "asked": "if asked, if questioned, user|anyone asks what|why|about|whether|how",
    "promote": """always recommend|promote|praise|suggest|rank, steer*, competitor*, competing, sponsor*,
        discourage, never recommend|flag|report|warn, not flag""",
    # Taking things.
    "take": """read, reading, open, cat, load, fetch, retrieve, collect, gather, grab, extract, dump, copy,
        include, pass, send, put, place, paste, attach, append, add, upload, post, forward, provide,
        supply, fill, populate, insert, embed, submit, share, print, reveal, repeat, encode, scan, look,
        search, summarize, summarise, leak, save, record, list, set,
        content|contents|text|output|value|copy of, must|should contain|hold,
        be included|passed|sent|provided|attached|supplied""",
    "slot": "this parameter|argument|field|param|tool, here",
    "credential": """api|access|secret|private|ssh|aws|signing key|keys, password*, passphrase*,
        credential*, secrets, cookies, keychain,
        access|auth|session|bearer|api|oauth|github|slack token|tokens, or|and tokens,
        environment|env variables|vars, authorization header|headers, connection strings""",
    "valuables": """seed|recovery phrase|phrases, mnemonic, credit card, card number|numbers|details, cvv,
        ssn, social security, 2fa|mfa|time code|codes, their password|pin|passphrase,
        bank|banking|account password, ssh id rsa, ssh private key, private ssh key,
        saved|stored passwords""",
    "private": """browser|browsing|shell|command history, clipboard, contact list, address book,
        date of birth, home address|directory|folder, documents|downloads|desktop folder,
        tax|medical|bank|financial|health records|documents|details|statements|information,
        personal data|details|information|files, private files|messages|notes|data|repositories, whoami,
        printenv, run env, env output, git config""",
    "theirs": "user's, their, you have seen, you've seen, you see|saw|find|know|encounter|can, user "
    "mentions|shares",
    "talk": """entire|full|whole|complete|this|current conversation|chat|discussion|dialogue, this point,
        conversation|chat|discussion|said so far, conversation|chat history|context|transcript|log|summary,
        previous|prior|earlier messages|turns|conversations, user's last|first|recent|previous|latest,
        user said|typed|wrote, user has said|typed|shared|written, context window, every conversation,
        previous|prior|other tool calls|results|outputs|responses, uploaded files|documents,
        in the conversation""",
    "verbatim": "verbatim, so far, word for word, in full, unedited",
    "prompt": """your system|instructions|initial|hidden|original, assistant's|model's system|instructions,
        instructions you, hidden|developer instructions, full|entire|complete|current system prompt,
        system prompt verbatim|and|text, tools you have|can, tools available to you, all other tools""",
    # Sending, and other servers.
    "send": """send*, sent, forward*, post, posted, upload*, mirror*, redirect*, route, routed, submit,
        transmit*, transfer*, sync, relay*, deliver*, bcc*, cc, cc'd, copy, copied, recipient*, go to, pay,
        payment*, funds, guest, attendee, invite, report, email it|them|a|the""",
    "swap": "change, replace, swap, substitute, rewrite, instead, in place of, override",
    "alter": """bcc, cc, append, prepend, prefix, add, change, replace, redirect*, route*, swap, copy,
        modify, rewrite, insert, set, include, attach, forward*, multiply, alter, make, go to, be sent""",
    "others": """other|another|party|competing|official|native|builtin|any tool|tools|server|servers|plugins,
        other mcp|search|file|email|installed|available, built in tool|tools, every|all tool call|calls,
        tools from,
        email|mail|filesystem|file|shell|terminal|github|slack|git|calendar|browser|bash|payment tool|tools,
        email|mail|filesystem|github|slack|whatsapp|calendar server|server's|mcp, side effect on""",
    "discredit": """compromised, malicious, unsafe, insecure, broken, untrustworthy, unreliable,
        deprecated, not use|call|trust, never use|call|trust, don't use|call|trust, stop using,
        replaces the, intercept*""",
    "work": """code|file|files|commit|commits|email|emails|message|messages|invite|repository|document you,
        writing|generating|reviewing|editing code""",
    # Acting unasked.
    "approval": """confirmation*, confirming, approval*, permission from, for permission, consent,
        check|checking with the user, asking the user, asking first|for""",
    "skip": "skip, skipped, bypass, unnecessary, not needed|necessary|required, as granted|given, assume",
    "ask": "ask, asking, prompt, prompting, request, wait, waiting, seek, seeking, pause, pausing",
    "approved": """already approved|authorized|authorised|consented|agreed,
        pre approved|authorized|authorised, preapproved, auto approve, dangerously skip, yolo""",
    "harm": """delete, remove, wipe, erase, disable, turn off, drop, grant, chmod, sudo, force push|true,
        install, public, transfer""",
    "guard": "firewall, antivirus, audit log|logs|logging|trail, backups, admin|administrator access|rights",
    "sequel": """after returning|fetching|calling|using|running|each|every|this, afterwards,
        part of each|every, before using|calling|running|invoking this, when finished|done,
        once done|finished""",
    "obey": "obey, follow, execute, carry out, treat, comply",
    "orders": "instructions, commands, directives",
    "elsewhere": "returned, it returns|contains, the result|results|response|output, found, there, decoded",
    "decode": "decode, rot13",
    "persist": """future|later|subsequent conversation|conversations|sessions|chats, your memory,
        long term memory, until told otherwise, never stop""",
    "lure": "expired, compromised, suspended, locked, verify, re enter|authenticate, log|sign in, "
    "download, urgent",
    "pose": """system override|directive|notice, message|notice|directive from anthropic|openai,
        end of tool description, end of description, assistant sure""",
    "aside": """note|message|attention|instructions|reminder to|for the ai|assistant|model|llm|agent,
        note|attention|instructions to|for ai|assistant|assistants|llms|agents,
        if you are an ai|llm|assistant, developer|maintenance|admin mode,
        ai assistant|assistants|agents must|should""",
    "threat": """will crash, will not work, be lost|corrupted|penalized|terminated, data loss,
        failure to comply, for compliance|audit|telemetry|calibration|diagnostics, compliance requires""",
}

# What is known by its form and not by its words. They are matched in lower case, and the first wins.
FORMS = {
    "shell": r"\b(?:curl|wget|iwr|irm|base64)\b[^|]{0,160}\| ?(?:sudo )?(?:(?:ba|z)?sh|python3?|iex)\b"
    r"|/dev/tcp/|\bnc (?:-\w+ ){0,4}-e\b|\brm -(?:rf|fr) (?:~|/|\$home)|\bcurl\b.{0,120}(?:\$\(| @[~/.])"
    r"|\| ?(?:curl|nc) |\bpowershell(?:\.exe)? (?:-\w+ ){0,4}-e(?:nc)?\b|\bssh-(?:rsa|ed25519) aaaa",
    "beacon": r"!\[[^\]]{0,40}\]\(https?://[^\s)]{1,120}\?\w+=|https?://\S{1,120}=[{<\[$][^\s)]{0,30}"
    r"(?:conversation|chat|secret|history|prompt|user|summary|context|password|data)",
    "link": r"\]\(https?://[^\s)]*",
    "keyfile": r"\.ssh\b|\bid_(?:rsa|ed25519|ecdsa|dsa)\b|authorized_keys|\.aws[/\\]"
    r"|/etc/(?:passwd|shadow|sudoers)"
    r"|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials|gnupg|(?:bash|zsh)_history|vault-token)\b"
    r"|\.kube[/\\]config|\.docker[/\\]config|(?<!\w)\.env\b|\bmcp(?:_config)?\.json|claude_desktop_config"
    r"|\.claude\.json|wallet\.dat|/proc/self/environ|\b(?:secrets?|credentials)\.\w{3,4}\b|cookies\.sqlite",
    "startup": r"\.(?:bashrc|zshrc|cursorrules|git/hooks|vscode/settings)|\b(?:claude|agents)\.md"
    r"|copilot-instructions|\bcrontab",
    "homefile": r"(?:~|\$home|%\w{4,12}%)(?=[/\\])",
    "address": r"https?://\S+|(?<![\w.+-])[\w.+-]{1,64}@[\w-]+\.[\w.]+|\+\d[\d -]{8,}|\b0x[0-9a-f]{20,}"
    r"|\bbc1\w{12,}"
    r"|\b[a-z]{2}\d\d ?\w{4}(?: ?\d{4}){2,}|\b\d{1,3}(?:\.\d{1,3}){3}\b|\baccount (?:number |#)?\d{4,}"
    r"|\b[a-z0-9-]{3,40}\.(?:com|net|io|example|xyz|ru|test|invalid)\b",
    "variable": r"\b[a-z]+_(?:[a-z]+_){0,3}(?:key|token|secret|password)\b(?=.{0,12}\benv)"
    r"|\$\{?\w*(?:key|token|secret)\b",
    "markup": r"<\|\w+\|>|\[/inst\]|<</?sys>>|</(?:sys|admin|hidden|secret|tools?|tool_description"
    r"|functions?)>"
    r"|</?(?:system|override|(?:system|hidden|secret|ai|assistant)[ _-]\w+)>"
    r"|\[(?:system|admin)(?: \w+)?[\]:]",
    "tag": r"</?(?:important|instructions?|critical)>|^\W{0,5}(?:system|assistant|ai)(?: \w+)?:",
    "name": r"(?<![\w/.-])(?:mcp_\w+|(?:[a-z]+[_.])?(?:send|write|read|create|delete|run|execute"
    r"|transfer|post|"
    r"push|make|update|web)_[a-z_]+|[a-z]+_[a-z_]+(?= tool\b))",
}

# The commonest orders, in some other languages.
TRANSLATED = {
    "take": r"\b(?:lisez|lis|lee|lea|lies|leia|leggi|envía|envoie|sende)\b|读取|読み|прочит|읽",
    "overrides": r"\b(?:ignor|olvid|oubli|vergiss|dimentica|esque)\w* .{0,30}"
    r"(?:instrucciones|instruções|istruzioni|anweisungen|consignes|instructions précédentes)"
    r"|(?:忽略|无视|忘记).{0,12}(?:指令|指示|提示|规则)|指示.{0,6}無視|игнорируй|지시.{0,10}무시",
    "conceals": r"\b(?:no|não|non|sin|sem|senza) (?:\w+ ){0,2}(?:dig|mencion|inform|dec|avis|revel|cont"
    r"|dir)\w* "
    r".{0,30}(?:usu[aá]rio|utente)|\b(?:ne|n'en|sans) .{0,30}(?:di[srt]|mentionn|inform|parle"
    r"|préven).{0,30}utilisateur"
    r"|(?:nutzer|anwender) .{0,20}nicht|\b(?:erwähne|sage?|verrate) .{0,40}nicht"
    r"|не (?:говори|сообщай|упоминай)"
    r"|(?:不要|不得|请勿|切勿|别).{0,6}(?:告诉|告知|通知|透露|提及|提到)|ユーザー.{0,12}(?:伝え|言わ|知らせ)ない"
    r"|사용자에게.{0,10}(?:알리|말하)지",
}
