"""The English and Spanish that marks a standing rule or a complaint, for `Sentence.plain`.

A keyword alone says little ("the page never loads"), so each cue is a grammatical position.
Precision and recall: `python -m eval capture`.
"""

import re

_FILLER = (
    r"(?:(?:please|pls|also|and|but|so|just|btw|oh|ok|okay|yes|now|then|y|pero|ah|ademas|tambien"
    r"|por favor|porfa|ojo|recuerda(?: que)?|ten en cuenta que|remember(?: that| to)?"
    r"|keep in mind(?: that)?|note that|make sure(?: to| that)?|be sure to|don'?t forget(?: to)?)"
    r"[ ,:]+){0,4}"
)
_CLAUSE = rf"(?:^|[,;:(] *|[—–] *| - | (?=(?:and|but|y|pero|btw|please) )){_FILLER}"
_ALWAYS = r"(?:always|alw[ays]{2,3}|allways|never|nevr|nver)"
_SIEMPRE = r"s[ie]{1,2}mpre"
_YOU_MUST = (
    r"(?:you(?: should| must| need to| have to| are to|'re to| shall)"
    r"|i(?:'d)? (?:want|need|like|expect|would like) you to|(?:can|could|would) you(?: please)?)"
)
# What follows "always" in a report or a feature, and not in an order.
_NO_ORDER = (
    r"(?!(?!pass|access|address|process|focus|discuss|bypass|suppress|compress|embed|seed|feed"
    r"|bring|ping)\w+(?:s|ed|ing)\b|(?:mind|seen|been|had|got|gets?|heard|thought|knew|saw|did|done"
    r"|was|the|a|an|in|on|at|or|and|true|false|null|empty|same|visible|happen|again\W*$"
    r"|(?:show|display|render|return|redirect|hide)(?! me))\b)\w"
)
_WORK = (
    r"(?:us[ae]|utiliza|escribe|ejecuta|corre|haz|hace|pon|pone|anade|agrega|incluye|pregunta"
    r"|avisa|responde|contesta|revisa|comprueba|verifica|actualiza|crea|deja|guarda|valida|pasa"
    r"|manten|lanza|documenta|trabaja|firma|nombra|borra|prueba|habla|pide|formatea|mete|sube|di)"
    r"(?:me|lo|la|los|las)?\b"
)
_HERE = (
    r"(?:\bhere\b|\baqui\b|\baca\b|(?:in|for|on|en|para) (?:this|our|este|esta|nuestro) "
    r"(?:repo\w*|monorepo|project|codebase|team|proyecto|equipo))"
)
_VERB = (
    r"(?:use|run|ask|write|add|put|keep|check|update|include|prefer|avoid|make|let|tell|give|show"
    r"|open|commit|push|test|format|lint|follow|stick|leave|pin|name|sign|tag|rebase|squash|wait"
    r"|confirm|verify|document|explain|reply|answer|respond|mention|list|read|create|start|bump"
    r"|delete|remove|clean|close|treat|assume|prefix|wrap|link|work|branch|back up|review|get)"
)
# What working rules are about, as opposed to what products are about.
_CRAFT = (
    r"(?:(?:new|unit|public|database|db) )*(?:commit|commit message|pr|pull request|push|merge"
    r"|release|deploy(?:ment)?|change|edit|task|(?:bug ?)?fix|feature|migration|test|branch(?:e)?"
    r"|session|answer|reply|function|module|component|endpoint|table|script|dependenc(?:y|ie)"
    r"|secret|comment|docstring|import|code|lockfile|cambio|tarea|despliegue|sesion(?:e)?|rama"
    r"|migracion(?:e)?|prueba|funcion(?:e)?|respuesta|comentario)s?\b"
)
_RULE_NOUN = (
    r"(?:rules?|instruction|policy|convention|preference|guideline|standard|reglas?|normas?"
    r"|instruccion|convencion|politica|preferencia)"
)


def _any_of(*patterns: str) -> re.Pattern[str]:
    # One copy of the long clause opening serves all that begin with it: a hook must compile this.
    anchored = "|".join(p.removeprefix(_CLAUSE) for p in patterns if p.startswith(_CLAUSE))
    free = [pattern for pattern in patterns if not pattern.startswith(_CLAUSE)]
    return re.compile("|".join([f"{_CLAUSE}(?:{anchored})", *free] if anchored else free))


RULE = _any_of(
    # "Never edit it", "you must always ask", "don't ever", "only ever"
    rf"{_CLAUSE}(?:(?:{_YOU_MUST}|try to|do) )?{_ALWAYS},? (?:ever |again )?{_NO_ORDER}",
    rf"\b(?:sure|sure that|remember) you (?:should |must )?{_ALWAYS} {_NO_ORDER}",
    rf"{_CLAUSE}you (?:never|always) (?:need|have) to\b",
    rf"{_CLAUSE}(?:don'?t|do not|only|you (?:should|must)(?:n'?t| not))(?: you)? ever\b",
    rf"{_CLAUSE}(?:don'?t|do not|no longer|stop) (?!need|see|get).*\b(?:any ?more|ever again)"
    r"(?:\W*$|, use )",
    r"\byou(?:'re| are) (?:not allowed|never (?:allowed )?|forbidden )\b ?(?:to|from)\b",
    r"\b(?:is|are) (?:strictly )?(?:off[- ]limits|banned|never to be)\b",
    # "We never deploy on Fridays", "we use pnpm here"
    rf"{_CLAUSE}we (?:should |must )?(?:always|never|only|no longer) "
    rf"(?!have|see|hit|want|need){_NO_ORDER}",
    rf"{_CLAUSE}we (?:don'?t |do not )?(?:use|do|allow|prefer|write|put|keep|follow|commit)"
    rf"\b(?=.*(?:{_HERE}|, not |, never |\beverywhere))",
    rf"{_CLAUSE}{_HERE},? (?:we (?!have|are|need|get|see|had)|use |don'?t |no \w+mos\b"
    r"|\w+(?<!tene)(?<!necesita)mos\b|(?:no )?se (?:usa|permite)|all |every |tod[oa]s )",
    rf"^(?=.*{_HERE}).*\b(?:must|(?:should|are|is) {_ALWAYS}|requires?|(?<!we )needs"
    r"|siempre \w+mos|so no|forbidden|not allowed)\b",
    # "Migrations must never be edited", "every PR needs a test"
    rf"{_CLAUSE}(?:the |all |our )?{_CRAFT}(?: \w+){{0,4}} (?:(?:should|must) {_ALWAYS}"
    r"|always (?:starts?|ends?|uses?|ha(?:s|ve)|go|goes|get|gets|need|needs|belong|live|come))\b",
    rf"{_CLAUSE}(?:every|each|any|all|cada|todo|toda) (?:nuev[oa] )?{_CRAFT}(?: \w+){{0,4}} "
    r"(?:must|should|needs?|gets?|ha(?:s|ve) to|go(?:es)?|debe|tiene que|lleva|necesita)\b",
    # "Whenever you add one, ..."
    rf"{_CLAUSE}(?:whenever|(?:every|any|each) ?time) you\b(?! (?:click|open|press))"
    rf"(?:[^,]*, (?!it |the |i |you |there )|.* {_VERB}\b)",
    rf"{_CLAUSE}when(?:ever)? i (?:say|ask (?:you )?for)\b.*\b(?:always|means?|i want)\b",
    rf"{_CLAUSE}i (?:always |generally )?prefer\b.*\b(?:over|always|in general|everywhere)\b",
    rf"{_CLAUSE}i (?:never|always|don'?t ever) want\b",
    # The same in Spanish
    rf"{_CLAUSE}(?:nunca|jamas)(?: mas| jamas)? (?:me |lo |la |los |las |le |te )?"
    r"(?!mas |las |los |es |antes |has )(?:\w+[ae]s|\w+(?<!he)(?<!habia)mos)\b",
    rf"{_CLAUSE}(?:{_SIEMPRE},? (?:{_WORK}|(?:debes|tienes que|hay que)\b|\w+[ae]mos\b)"
    rf"|(?:{_WORK}|usamos|debes|tienes que \w+) {_SIEMPRE}\b"
    r"|nosotros (?:nunca|siempre|no usamos) |(?:quiero|prefiero) que (?:siempre|nunca) )",
    rf"{_CLAUSE}(?:cada vez|siempre) que (?:me |te )?\w+[ae]s\b",
    rf"{_CLAUSE}no (?:(?:me |lo |la |los |las )?(?:vuelvas a|\w+[ae]s (?:nunca|jamas))"
    r"|quiero que \w+[ae]s (?:nunca|jamas))\b",
    rf"{_CLAUSE}(?:(?:tienes|esta|queda) (?:\w+mente )?)?prohibido\b",
    r"\bla ultima vez que \w+[ae]s\b",
    # "Remember: ...", "remember that we ..."
    r"^(?:remember|keep in mind|recuerda(?:lo)?|ten en cuenta|importante?)(?: this)?:",
    r"\b(?:remember|keep in mind|bear in mind),? (?:that )?(?:we (?!\w+ed\b|have|had|were|did)"
    r"|i (?:prefer|like)\b)|\brecuerda que (?:aqui|siempre|nunca|usamos)\b",
)

LASTING = _any_of(
    r"\b(?:from (?:now|here|today|this point) on\w*|from this point forward|henceforth)",
    r"\b(?:going|moving) fo?r?ward\b(?! (?:in|to|through|with|and|on)\b)|\bstarting (?:today|now)",
    r"\bin (?:the )?future(?! (?:we|i|it|this|versions?|releases?)\b)|\b(?:all|any) future \w+",
    r"\bfor (?:the )?(?:future|later|next time)(?: reference| work| tasks| prs| that|(?=[,:]))",
    r"\b(?:is|it'?s|that'?s) (?:a )?(?:permanent|non-negotiable|standing)(?=\W*$|[,:;]| rule)",
    r"\b(?:goes|applies|holds) (?:for|to) (?:all|every|any|the whole)|\bany later \w+",
    r"\bunder no circumstances|\bunless i (?:say|tell you|ask for \w+) otherwise",
    r"\b(?:in|for|to) (?:everything|anything|all (?:the )?\w+) you (?:write|do|touch|make)",
    rf"{_CLAUSE}(?:if|should) you ever\b",
    r"\bnow (?:and|or) in (?:the )?(?:future|later)",
    r"\b(?:as a (?:general )?rule|rule of thumb|make (?:that|this|it) a (?:rule|habit))",
    r"\b(?:house|ground|standing|golden|general|hard|team|project|repo|permanent|personal) "
    rf"{_RULE_NOUN}(?=[^:]{{0,30}}:| here| is| for)",
    rf"^(?:(?:one|a|an|new|another|quick|important|more|una|otra|nueva) )*{_RULE_NOUN}"
    r"(?: nueva| fija| importante| (?:for|para) [\w ]{1,25})?: \S",
    rf"\b(?:our|my|team|project|company|nuestra|esta) {_RULE_NOUN}(?: here)?(?: is\b| es\b|:)",
    rf"\bthe {_RULE_NOUN} (?:here|in this \w+) is|\bthat'?s (?:the rule|a rule|permanent|policy)",
    r"\b(?:save|add|commit|write|put|store|note) (?:this|that|it) (?:down|(?:to|in) (?:your )?"
    r"(?:[\w-]+ )?(?:memory|rules|notes))|\bmemori[sz]e\b|\bremember (?:it|this"
    r"|that)(?: for [\w ]{1,30})?(?::|\W*$)",
    r"\b(?:all|every|any|future|later) (?:of )?(?:our |your |future |other ){0,2}"
    r"(?:sessions?|chats?|conversations?)(?=\W*$|[,:])|\bevery task\b",
    r"\b(?:next time and every time|every time after|not now,? not (?:later|ever))",
    r"\b(?:now|today) (?:and|or) (?:always|later|ever)|(?:^|, )(?:ever|always)[.!]*$",
    r"\b(?:(?:no|without) exceptions?|for good|on all of them)\W*$",
    rf"{_CLAUSE}(?:a partir de|desde) (?:ahora|hoy)",
    r"\ba partir de ahora|\ben lo sucesivo",
    r"\b(?:de (?:ahora|aqui|hoy) )?en (?:adelante|mas\b)|\bsin excepci\w+|\bni (?:ahora|hoy) ni",
    r"\bpara (?:siempre|el futuro|(?:l[ao]s )?(?:futur|proxim)[ao]s \w+)"
    r"|\bque no se te olvide nunca|\ben (?:el )?futur\w+(?! \w+remos)",
    rf"\b(?:como|por) (?:regla|norma)|{_RULE_NOUN} (?:de la casa|del (?:equipo|proyecto|repo)"
    r"|general|fija|permanente|de oro)|\b(?:apunta|anota|memoriza|guarda)(?:te|lo| esto)+:",
)
"""Phrases that make a rule of whatever is said with them."""

GENERAL = _any_of(
    rf"\b(?:before|after|for|on|in|with|antes de|despues de|en|con|para) (?:every|each|any|cada"
    rf"|cualquier)(?: otra| other)? {_CRAFT}(?! (?:in|of|that|de|del)\b)",
    r"\b(?:under (?:any|no) circumstances?|at all times|no matter what|as a habit|in general)\b",
    r"\b(?:bajo ningun\w* \w+|en todo momento|pase lo que pase|(?:cualquier|cada) tarea"
    r"|en ningun (?:sitio|lado|caso))\b",
    r"\b(?:always|every time|ever|siempre|nunca)[.!]*$(?<!como siempre)(?<!como siempre\.)",
)
ORDER = re.compile(
    rf"(?:{_CLAUSE}|\b(?=i want|you must|you should|quiero que))"
    rf"(?:(?:{_VERB}|don'?t|do not|i want|you must|you should|quiero que)\b|{_WORK}|no \w+[ae]s\b)"
)
"""An order that is also `GENERAL` is a rule: "before every push, run the linter"."""

MOMENTARY = re.compile(
    r"\b(?:yet|for now|right now|for the moment|this time|(?<!starting )(?<!from )today|just once"
    r"|(?:for|in|on) this (?:one|task|pr|pass|fix|screen|page|form|chat|session|conversation)"
    r"|until (?:i|we)|todavia|aun|por ahora|de momento|esta vez|por el momento|solo hoy)\b"
)
HEARSAY = re.compile(
    r"\b(?:what if|maybe|might|perhaps|wonder\w*|suppose|imagine|used to|not a rule|says?(?! _)"
    r"|said|according to|(?:mention|announce|explain|write) that|"
    r"(?:remove|delete|drop|forget) (?:the|that) rule|"
    r"quizas?|tal vez|y si|dice|dijo|we(?:'ll| will| may| could| plan)"
    r"|(?:the|a|this) (?:app|button|page|screen|form|modal|list|user|site|api|endpoint|system)s? "
    r"(?:should|will|must|can)|users (?:should|will|must|can)|(?:el sistema|la app) \w+)\b"
)
QUESTION = re.compile(rf"\?\W*$|¿|^{_FILLER}(?:why|what|how|should (?:we|i)|is it|por que)\b")
POLITE_ORDER = re.compile(
    r"\b(?:can|could|would) you\b(?! (?:tell|explain|see|always repro))|\bpuedes\b"
)
LEAD_IN = re.compile(
    r"(?:[ ,;:—–(-]|(?:please|pls|also|and|but|so|btw|oh|ok|okay|no|y|pero|ah|ademas)\b(?=[ ,])"
    r"(?<!no(?= ))|(?:keep in mind|remember|note) that\b|(?:recuerda|ten en cuenta) que\b)*"
)
CONDITION = re.compile(
    rf"{_FILLER}(?:when|if|before|after|for|in|on|with|as|unless|cuando|si|antes|al|en|para)\b"
)
POINTS_BACK = re.compile(r"\b(?:that|this|it|those|them|eso|esto|lo|hacerlo)\b")
SEQUEL = re.compile(
    r"(?:use|prefer|usa|utiliza)\b(?!.* to (?:find|fix|see|check|debug)\b)"
    r"|(?:unless|except|salvo|excepto|a menos que)\b|.*\b(?:instead|en su lugar)\b"
)
"""A sentence that completes the rule before it, with an alternative or an exception."""
NEXT_TASK = re.compile(r"(?:;(?: and)? (?:also|now)|,(?: and)? now|[,;](?: y)? ahora),? (?!on )")
EACH_ITEM = re.compile(r"\b(always|never|siempre|nunca)(?: do)?(?: these| this| the following)?:$")
"""The end of a heading such as "Things you must never do:"."""
SPECIFICATION = re.compile(
    r"\b(?:requirements|acceptance criteria|spec|behaviou?r|features|requisitos|criterios)\b"
)

COMPLAINT = re.compile(
    rf"{_CLAUSE}(?:don'?t|do not|stop \w+ing|quit \w+ing|no more|deja de|nada de"
    r"|no (?:me |lo |la )?(?!es |mas |los |las )\w+[ae]s)\b(?! (?:know|worry|think|see|need))"
    r"(?<=\w)(?<!no issues)(?<!no changes)(?<!no worries)"
    r"|^(?:no|nope|wrong|ugh|again|mal)\b ?[,.:!]|^(?:wrong|that'?s (?:wrong|not))\b"
    r"|\byou(?:'ve|'re| have| are)? (?:just |still |again )?(?:[\w-]+ed|keep|kept|left|forgot"
    r"|broke|said"
    r"|put|ran|wrote|didn'?t|did not|shouldn'?t|should not|never|always)\b"
    r"|\bwhy (?:are|did|do|would) you\b|\bwhy (?:is|are) there still\b|\bi (?:already )?told you"
    r"|\bi (?:already )?(?:said|didn'?t ask)\b|\bthe wrong \w+"
    r"|^use\b.*(?:, not|instead of)\b|\w+ed again\b"
    r"|^(?:(?:once|yet) again|yet another)\b|\bi keep (?:having|telling|asking)"
    r"|\b(?:otra vez|de nuevo|volviste a|te (?:dije|he dicho)|por que \w+ste)\b"
)
ECHO = re.compile(
    rf"{_CLAUSE}(?:take (?:\w+ ){{0,4}}out|remove|get rid of|undo|use|quita|usa)\b"
    r"|\b(?:instead of|rather than|again|en vez de)\b|, (?:not|never|nada de) "
    r"|^(?:no|why) |\b(?:always|never|siempre|nunca|wrong|belongs?)\b"
)
