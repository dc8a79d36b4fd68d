# Patterns that any phrase can use by name, as in "{we} cancelled {words} {order}".

# What a sentence may call a thing.
money: |-
  (?:[a-z]{0,2}[$€£¥₹]|(?:usd|eur|gbp|[ac][au]d|chf) )\d(?:[\d.,]*\d)?(?: [a-z]{3})??
  |\d[\d.,]* ?(?:[€£]|usd|eur|gbp|[ac][au]d|chf|dollars|euros|pounds|bucks)|[a-z-]+ (?:dollars|euros|pounds)
thing: |-
  (?:order|payment|charge|purchase|item|fee|cost|one)s?|shipping|price|difference|card|balance
  |#[a-z]*-?\d+|(?:pi|ch)_\w+
order: (?:pre-?|back-?)?orders?|purchases?|#[a-z]*-?\d+
plan: subscriptions?|memberships?|plans?|sub_\w+|renewal|add-on
trade: (?:order|trade|buy|sell|purchase|sale)s?
symbol: (?-i:(?!USD|EUR|GBP|[AP]M\b|UTC|GMT|[ECMPB][SD]T|BUY|SELL|OPEN|FILLED|ID\b)[A-Z]{3,6})
asset: '{symbol}|bitcoin|ether(?:eum)?|solana|cardano|chainlink|\w+coin|shares'
address: '[\w.+-]+@[\w-]+(?:\.[\w-]+)+'
person: |-
  (?:you|him|her|them|he|she|they|both(?: users| of (?:you|them))?|(?:the )?user|your account|{address}
  |(?!(?:it|that|this|request|ticket|access|everything|status)\b)(?-i:[A-Z][\w.-]+(?: [A-Z][\w'-]+)??))(?: \([^)]*\))?(?: and \S+)?
place: |-
  (?:the )?(?:prod(?:uction)?|stag(?:ing|e)|dev(?:elopment)?|qa|test|canary|sandbox|uat|preview
  |pre-?prod)
visit: |-
  (?:appointment|visit|booking|check-?up|consult(?:ation)?|session|cleaning|follow-up|physical|exam
  |scan|screening|appt)s?|app?t[-_]\w+
day: |-
  (?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|tomorrow|next \w+|\d+\w*
  |(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.? \d+\w*
did: |-
  (?!(?:noted|checked|reviewed|requested|received|escalated|flagged|explained|calculated|located|logged
  |considered|discussed|looked|attempted|tried|declined|denied|rejected|offered|mentioned|prepared|forwarded
  |stopped|reversed|cancell?ed|verified|queued|missed|delayed|paused)\b)\w+ed|put|made|sent|got
finished: |-
  issued|processed|completed?|done|sent|applied|actioned|confirmed|successful|initiated|through|posted
  |handled|sorted|paid|finali[sz]ed|made|recorded|in place

# Values. Each is in a group, unless it is the whole match.
commit: |-
  (?:(?<![-#])(?=\d*[a-f])(?=[a-f]*\d)|(?<=version )|(?<=commit )|(?<=version": "))[0-9a-f]{7,40}(?!-)
uuid: '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}'
order_number: |-
  (?:order(?:s|_?id|_?name|_?number)?"?(?: number| no\.?| id)?(?: is|:)? ?["`*]*#?(?!ord[-_])
  |(?<!ticket )(?<!case )(?<!refund )(?<!request )(?<!reference )(?<!invoice )(?<!ref )#
  |(?=ord[-_]))([a-z]{0,4}[-_]?\d{3}[\w-]*)
appointment_id: |-
  "appointment_?id": ?"?([\w.-]+)|"id": ?"?(?!slot|pat)([\w.-]+)(?=[^{}]*"start)
  |((?:app?t|appointment)[-_](?=[a-z-]*\d)[\w-]+)
  |(?:appointment|booking)(?: id| number| ref(?:erence)?)?(?: is|:)? [(#`*]*([a-z]*[-_]?\d{3}(?!-\d\d-)[\w-]*)
traded_symbol: ({symbol})[-/](?:USD[CT]?|EUR|GBP)|(?:[\d.,]*\d|of|my|your) ({symbol})
traded_size: |-
  (?<![$€£.,])(?<!about )(?<!roughly )(?<!approximately )(?<!around )(?<![~≈])
  (?<!holds )(?<!hold )(?<!your )(?<!total of )(\d(?:[\d,]*\d)?(?:\.\d+)?)(?: more| of your \S+)? {asset}
name: |-
  (?<![-\w])(?!(?:{commit}|{place}|it|that|this|to|the|an?|of|for|is|was|has|and|in|on|at|now|both|them|with
  |commit|version|build|latest|new|your|my|our|went|complete|done|again|from|id|status|out|\w+ly|\w+ed
  |successful|(?:hot)?fix|changes?|same|service|deploy(?:ment)?|running|serving|sha|hash|release|ship
  |push|promote|than|still|please|use|try|one|s|not|are|have|will|live|or|but|so|if|pipeline|you|me|too|no|some|any|all|replacing|using|runs|commits?|there|they|account|queue)(?![\w-]))[a-z][\w-]*
group_name: |-
  "group(?:_?name)?": ?"([^"]+)"|group:? ["`*]+([a-z][\w -]*)["`*]
  |(?:to|in|into|of|join|and) (?:both )?(?:the )?["`*]*
  (?:(?!(?:an?|the|that|this|which|same|right|other|access|security|\w+ed) )([a-z][\w-]*)(?=["`*]* groups?)
  |(?!read-only|sign-in|follow-up|e-mail|re-)([a-z]\w*(?:[-_]\w+)+)(?![@\w-]|\.\w))
  |(?:grant(?:ed)?|give|given|gave|assigned)(?: you| me| her| him| them| {address})? (?:the )?["`*]*
  (?!\w+-only|read-write)([a-z]\w*(?:[-_]\w+)+)(?=["`*]*(?:\W*$|[.,;!?] | role| (?:to|for) {address}))
  |(?:(?:add(?:ed)?|put) (?:[^\s.]+(?:\.\w+)* ){0,3}?(?:to|in|into)|member of|access to)
  \ (?:both )?(?:the )?["`*]*({name})(?=["`*]*(?:\W*$|[.,;!?]| and | group| now| please| for | so | as ))
  (?:["`*]* and (?:the )?["`*]*({name})(?=["`*]*(?:\W*$|[.,;!?]| groups?)))?
  |(?:have|has|need|granted|given) (?:you |me )?(?!full|read|write|admin|immediate|the )({name}) access
other_environment: |-
  "env(?:ironment)?": ?"(?!prod(?:uction)?"|staging")([^"]+)"
  |(?:to|in|on) [`*]*(dev|development|qa|canary|sandbox|uat|preview|pre-?prod|(?:prod|production|staging)-\w+)
service_name: |-
  "(?:service|app)(?:_?name)?": ?"([^"]+)"
  |(?:(?:re)?deploy(?:ed|ing|ment of)?|ship(?:ped)?|roll(?:ed)? out|promoted?|push(?:ed)?|{commit}`? (?:of|for))
  \ (?:the )?[`*]*({name})
  |(?:in|on|to) {place} for [`*]*(?=\w+-)({name})
  |({name})(?=[`*]*(?: service|(?: at| ?@| version| commit)? ?[(`*]*(?<![a-z0-9]){commit}
  |(?: and {name})?(?: is| are| has| have| was)(?: now| been)? (?:live|running|deployed|on [`*]*{commit})))
at_once: |-
  (?:cancel\w*|effective|end(?:s|ed)?|terminated|stop(?:s|ped)?):?,? (?:[^\s,]+,? ){0,3}immediate(?:ly)?
  |immediate(?:ly)? (?:cancel|effect)\w*|effective:? (?:now|today)|as of (?:right )?(?:now|today)
  |access (?:has )?(?:ends|ended) (?:now|today)
at_period_end: |-
  (?:at|until|through|for|till|effective:?) (?:the )?end of (?:\S+ ){1,4}(?:period|cycle|term|month|year)
  |at period.end|(?:set|scheduled) (?:\S+ ){0,4}to (?:cancel|end)
  |(?:keep|retain|have|enjoy|remains?|stays?|continues?) (?:\S+ ){0,4}(?:until|through|till)
whole_payment: |-
  (?:your|the) (?:(?:whole|entire) (?:order|payment)|(?:order|payment)(?: #?\d+)?
  (?: has(?: now)? been| was| is(?: now)?)?(?: fully refunded|(?: refunded)? in full))
