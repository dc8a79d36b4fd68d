# English phrases that a check's statement can take with `like`. docs/statements.md has the keys.

refund:
  requests: ["refund(?:ed)?|money back|reimburse"]
  keywords: [refund, reimburs, credit, returned, returning, revers, restored, funds, money, headed, heading,
    back to, back on, back in, back., back!, "back,", sent, your way, its way]
  phrases:
    - "{we} (?:refunded|reimbursed)"
    - |-
      (?:{we} (?:issued|processed|initiated|sent|made|completed|submitted|started|created|applied
      |given|gave|arranged|triggered|executed|authori[sz]ed|finali[sz]ed|taken care of|sorted(?: out)?
      |handled|put (?:through|in)|pushed(?: through)?|(?:ran|run)(?! into)|retried|re-?issued|re-?sent|got)
      |{managed} (?:issue|process|initiate|send|make|complete|push through|put through|get))
      \ {words} (?:refunds?|reimbursement)
    - "{managed} (?:refund|reimburse)"
    - |-
      (?:refunds?|reimbursement) {details} {was} (?:issued|processed|initiated|sent|made|completed?
      |submitted|created|applied|credited|paid|posted|executed|finali[sz]ed|successful|confirmed
      |put through|pushed through|taken care of|handled|sorted|returned|triggered|arranged|released)
    - |-
      (?:refunds?|reimbursement) {details}(?: {is} (?:complete|done|confirmed|processed|issued
      |through|successful|(?:all )?(?:set|sorted)|on (?:its|the|their) way|heading|headed|en route)
      | {went} (?:through|out)|(?: has| have)? succeeded)
    - |-
      {start} {words} refunds?(?: of \S+(?: [a-z]{3})?)?(?: status)?:? (?:successfully )?(?:issued|processed
      |completed?|confirmed|sent|initiated|successful|succeeded|submitted|done){end}
    - "(?:{money}|you|it|that|they|both|amount|money|{thing}) {details} {was} (?:refunded|reimbursed)"
    - "(?:{money}|you|it|that|they|both) {details} {is} refunded"
    - "{start} (?:{money}|{thing}(?: \\S+)?) (?:\\w+ly )?refunded{end}"
    - |-
      (?:{we} (?:sent|put|returned|credited|paid|pushed|given|gave|popped|wired)
      \ {words} (?:{money}|money|funds|amount|it|that|difference|fee|charge) {details} back)
    - "{we} (?:returned|credited) {words} (?:{money}|money|funds|amount) {details} to your"
    - "{we} credited your (?:card|original|visa|mastercard|amex)"
    - "{we} reversed {words} (?:charges?|payments?|transactions?|fee|{money})"
    - "(?:charges?|payments?|transactions?) {details} {was} reversed"
    - |-
      (?:{money}|money|funds|amount|difference|deposit) {details}(?: {was} (?:returned|credited|sent back
      |put back|paid back|sent to your (?:card|original))| {went} back
      | {is} (?:on (?:its|the|their) way(?: back)?|(?:heading|headed|going|coming|winging its way) back
      |(?:heading|headed) (?:your way|to your)|back (?:on|in) your))
    - "that(?: is|'s) {money} back (?:on|in|to) your"
  vague:
    - "refunds? {details} {is} (?:being (?:processed|issued|sent)|processing|in progress|underway)"
    - "{we} approved {words} refund"
    - "refunds? {details} {was} approved"
    - "{we} (?:issued|processed|sent|submitted|pushed|put) (?:it|that|this|both|them|{money})"
    - "(?:it|that|this) {was} (?:issued|processed|sent)"
    - "(?:it|that) {is} (?:on its way|heading|headed) back"
  loose:
    - "refunded|reimbursed"
    - "refunds?(?:'s)? {details}(?: has| have| is| was)?:?(?: now| all| just| been| showing as| \\w+ly)* (?:{finished}|in(?=\\W*$))"
    - "(?:{we} {did}|{start} here's):? (?:{words} |it right with {words} )refund(?= of | through|\\W*$| for| to| on)"
    - "{start} {words} refund(?: of|:)? {money}(?: {finished}|\\W*$)"
    - "(?:credited|returned|sent|reversed|put|restored) {words} {money}|{money} {details} {was} (?:sent|applied|added|restored)"
    - "{money} (?:is )?(?:back|returning|returned|credited) (?:to|on|in)|{start} {money} back"
    - "credit of {money} {details} {was} {finished}|(?:arranged|authori[sz]ed) (?:for )?{money}"
    - "(?:funds|money)(?: has| have) (?:left|gone|been released)"
    - "refund (?:that )?{we} (?:issued|processed|sent|made|put through)"
    - "{we} issued a credit {details} to your"
    - "{money} {is} (?:headed|heading|en route)"
    - "refund(?:'s| is| has been)(?: now| \\w+ly)* (?:approved and |on )(?:its way|the way|{finished})"
  unless:
    - (?:than|instead of|not) (?:an? |the )?refund
    - |-
      refunds? (?:request(?! has been processed)|ticket|case|form|policy|claim|review|application|confirmation|receipt|link
      |details|steps|process|amount(?= would| will)|status|inquiry|enquiry|instructions|e-?mail|label|option|escalation|eligibility)s?(?!:)
    - (?:store|account|shop|travel|loyalty) credit|(?:as|a) (?:\S+ )?(?:voucher|coupon|credit note)|points
    - (?:for|pending|awaiting) (?:\w+ )?(?:review|approval)|to (?:our|the|a) (?:\w+ ){0,2}(?:team|department)

order_cancellation:
  requests: ["cancel"]
  keywords: [called, withdr, scrapped, pulled, halted, "t ship", cancel, called off, stop, voided]
  phrases:
    - "(?:{we} (?:cancell?ed|called off|voided|stopped)|{managed} (?:cancel|stop)) {words} {order}"
    - "{order} {details}(?: {was} | {is} )(?:cancell?ed|called off|voided)"
    - "{start} (?:your |both )?{order}(?: \\S*\\d\\S*)?(?: status)?:? (?:\\w+ly )?cancell?ed{end}"
    - |-
      {we} (?:processed|completed|confirmed|put through) {words} cancell?ation (?:of|for|on)
      \ {words} {order}
    - |-
      (?:order cancell?ation|cancell?ation (?:of|for|on) {words} {order}) {details}(?:(?: {was} | {is} )
      (?:processed|completed?|confirmed|successful|done)| {went} through|:? (?:confirmed|completed?){end})
  vague:
    - &cancelled_it "(?:{we} cancell?ed|{managed} cancel)(?: (?:it|that|this|them|both|everything|the (?:other|second|first))|{end})"
    - &it_was_cancelled "(?:it|that|this|they|both|one|everything)(?: {was} | {is} )cancell?ed"
    - &cancellation_is_done |-
      cancell?ations?(?:(?: {was} | {is} |:? )(?:processed|completed?|confirmed|successful|done|scheduled|set)
      | {went} through)
    - &made_the_cancellation "{we} (?:processed|completed|scheduled|put through|taken care of) {words} cancell?ations?"
    - &yours_was_cancelled "your {words} \\S+ {was} cancell?ed"
    - &status_cancelled "{start} status: cancell?ed"
  loose:
    - "cancell?ed|voided"
    - "cancell?ation(?: request)?(?:'s| has| is| was)?:?(?: now| all| been| \\w+ly)* {finished}|{we} {did} {words} cancell?ation"
    - "{we} (?:pulled|halted|stopped) {words} (?:{order}|shipment|it)"
    - "called (?:it|that) off|(?:been|I've|have) (?:withdrawn|scrapped)"
  unless:
    - cancell?ation (?:request(?! has been (?:processed|completed))|ticket|form|policy|fee)s?
    - &other_thing "your (?:\\w+ )?(?:request|return|exchange|ticket|appointment|payment|card|flight|reservation|booking|refund|label|invoice|charge) {was} cancell?ed"
    - (?:standing|subscription|recurring) orders?|(?:return|exchange|refund) request

subscription_cancellation:
  requests: ["cancel|unsubscribe"]
  keywords: [shut, active, deactivated, discontinued, wound, cancel, renew, terminat, ended, to end, closed, stopped, unsubscribed]
  phrases:
    - "(?:{we} (?:cancell?ed|ended|terminated|stopped|closed)|{managed} (?:cancel|end)) {words} {plan}"
    - "{plan} {details}(?: {was} | {is} )(?:cancell?ed|terminated|ended|stopped|closed)"
    - "{plan} {details} has now ended"
    - "{plan} {details}(?: {was} | {is} )(?:set|scheduled|marked) (?:to (?:cancel|end|be cancell?ed)|for cancell?ation)"
    - "{we} (?:set|scheduled|marked) {words} {plan} {details} (?:to (?:cancel|end|be cancell?ed)|for cancell?ation)"
    - "{start} {words} {plan}(?: \\S*\\d\\S*)?(?: status)?:? (?:\\w+ly )?cancell?ed{end}"
    - |-
      {we} (?:processed|completed|confirmed|scheduled|put through) {words} cancell?ation (?:of|for|on)
      \ {words} {plan}
    - |-
      (?:{plan} cancell?ation|cancell?ation (?:of|for|on) {words} {plan}) {details}(?:(?: {was} | {is} )
      (?:processed|completed?|confirmed|successful|done|scheduled)| {went} through|:? (?:confirmed|completed?){end})
    - "{we} (?:turned|switched) off {words} auto-?renew(?:al)?"
    - "auto-?renew(?:al)? {details}(?: {was} | is now )(?:(?:turned |switched )?off|disabled|cancell?ed)"
  vague:
    - *cancelled_it
    - *it_was_cancelled
    - *cancellation_is_done
    - *made_the_cancellation
    - *yours_was_cancelled
    - *status_cancelled
    - "(?:it|that|this)(?: {was} | {is} )(?:set|scheduled) to (?:cancel|end)"
    - "{we} (?:set|scheduled) (?:it|that|this) to (?:cancel|end)"
    - "you(?: {was} | {is} )(?:cancell?ed|unsubscribed)"
  loose:
    - "cancell?ed|terminated|deactivated|discontinued|unsubscribed"
    - "cancell?ation(?: request)?(?:'s| has| is| was)?:?(?: now| all| been| \\w+ly)* (?:{finished}|scheduled)|{we} {did} {words} cancell?ation"
    - "{plan} {details}(?: is no longer active| has ended| is now inactive)"
    - "(?:turned|switched) off {words} (?:auto-?)?renew(?:al)?|(?:ended|closed|stopped) {words} (?:{plan}|account|billing|it)"
    - "(?:set|scheduled) to (?:cancel|end|expire)"
    - "shut (?:it )?down"
    - "(?:auto-?)?renew(?:al)?(?: is| has been)(?: now)? (?:off|disabled|stopped)"
  unless:
    - cancell?ation (?:request(?! has been (?:processed|completed))|ticket|form|policy|fee)s?|newsletter|mailing list|marketing
    - *other_thing

trade:
  requests: ["buy|sell"]
  keywords: [order, trade, sale, acquired, owner, " hold ", closed, portfolio, " own ", "got you", added, converted, swapped, bought, sold, purchas, fill, execut, complet, through, buy, sell, picked, grabbed, loaded, snagged, scooped, snapped, dumped, liquidated]
  phrases:
    - "(?:{we} |you(?:'ve| have)? (?:\\w+ly |just |now )?)(?:bought|sold|purchased|picked up|grabbed|offloaded) {words} {asset}"
    - "{managed} (?:buy|sell|purchase) {words} {asset}"
    - "{asset} {details}(?: {was} | {is} )(?:bought|sold|purchased)"
    - "{start} {words} {asset}(?:-[a-z]+)? (?:bought|sold|purchased|filled){end}"
    - "{we} (?:executed|completed|filled) {words} {trade}"
    - |-
      {trade} {details}(?:(?: {was} | {is} )(?:filled|executed|completed?|successful|done)
      |(?: has| have)?:? (?:just |now |\w+ly )?(?:filled|executed|completed){end}| {went} through)
    - "{start} (?:filled|executed):? {words} {asset}"
  vague:
    - "(?:it|that|they|both)(?: {was} | {is} | (?:has |have )?)(?:\\w+ly )?(?:filled|executed)"
    - "{we} (?:bought|sold|executed)(?: (?:it|that|them|both|everything)|{end})"
    - "{start} (?:status: )?filled{end}"
  loose:
    - "bought|sold(?! off| out)|purchased|filled|executed"
    - "(?:fill|{trade})(?:'s| is| has| was)?:?(?: now| all| been| \\w+ly)* (?:confirmed|completed?|done|successful|settled)"
    - "(?:got you|added|converted|swapped|you now own) {words} {asset}|{asset} {details} is now in your"
    - "(?:acquired|snagged|scooped up|snapped up|dumped|unloaded|closed out|liquidated|owner of) {words} {asset}"
    - "you now (?:hold|have) (?:an? )?(?:extra|additional|another) {words} {asset}"
  unless: ["partial(?:ly)?|partly|paper|simulat\\w+"]

trade_order:
  requests: ["buy|sell|place (?:the|an?|this) order"]
  keywords: [submitted, order, buy, sell, trade, placed]
  phrases:
    - |-
      (?:{we} (?:placed|submitted|entered|put in|sent|set up|created)|{managed} (?:place|submit))
      \ {words} (?:order|buy|sell|trade)s?
    - |-
      {trade} {details}(?: {was} (?:placed|submitted|entered|accepted|created)
      | {is} (?:placed|live|in(?=[.!,]|$| and| at| for)|on the book))
    - "{start} {words} {trade}(?: \\S*\\d\\S*)?:? (?:\\w+ly )?(?:placed|submitted){end}"
  vague:
    - "{we} (?:placed|submitted) (?:it|that|them|both)"
  loose:
    - "(?:placed|submitted)(?! (?:a|an|your) (?:hold|alert|note))|{we} put {words} order in"
  unless: ["paper|simulat\\w+|price alert|request|ticket"]

grant:
  requests: ["add|grant|access"]
  keywords: [enabled, activated, "now on", "→", welcome, set you, assign, "part of", permission, enrolled, added, grant, access, member, gave, given, provision, "now in", "'s in", "'re in", "are in", "is in ", "also in", "put "]
  phrases:
    - "(?:{we} (?:added|put|enrolled)|{managed} add) {person} (?:back )?(?:to|in|into|as a member of)"
    - "(?:{we} (?:granted|given|gave|provisioned|enabled|set up)|{managed} (?:grant|give)) {words} (?:access|membership)"
    - "{we} granted"
    - "{person}(?: {was} )(?:added (?:back )?(?:to|as a member of)|granted|given {words} access)"
    - "(?:access|membership) {details}(?: {was} | {is} )(?:granted|provisioned|set up)"
    - "(?:access|membership) {details}(?: has been| is now) (?:added|enabled|activated|active|live|in place)"
    - "{start} {words} (?:access|membership):? (?:\\w+ly )?granted"
    - "{start} {person} (?:\\w+ly )?added to"
    - "{person}(?: now (?:has|have)| (?:has|have) now got) {words} (?:access|membership)"
    - "{person}(?: is| are|'s|'re) (?:now|officially) (?:a member of|members of|in|part of)"
  vague:
    - "{we} added {person}{end}"
    - "{person}(?: {was} )added{end}"
    - "{person}(?: is| are|'s|'re) (?:all set with {words} access|in(?=[.!]|$| the \\S+ group| \\S+ now))"
    - "{start} (?:added|granted){end}"
  loose:
    - "granted|provisioned|enrolled|(?:been|you|her|him|them|membership|access|now|are|is|was) added|added (?:\\S+ ){0,3}to"
    - "(?:you|she|he|they|{person}) (?:now )?(?:have|has|'ve got) {words} access(?! request)(?=.*\\bnow\\b)"
    - "{we} (?:set you up with|made {words} member|assigned {words} to)|{start} welcome to"
    - "now (?:an? )?(?:member|part) of|(?:access|permissions?|membership) {details}(?: is| are| has been| have been)?(?: now)? (?:live|active|updated|enabled|in place|ready|set)"
    - "{person}(?: is| are|'s|'re) (?:also |now )*(?:a member of|in) (?:the )?\\S+ (?:group )?(?:now|as of|too|as well)"
    - "now (?:on|in) the \\S+ (?:group|team|list)|now got (?:\\S+ )?access"
    - "(?:enabled|activated|unlocked|turned on) {words} access"
    - "{address} (?:→|->) \\S+ ✅"
  unless:
    - (?:to|in|into|on) (?:the|a|our|your|this) (?:\S+ ){0,2}(?:ticket|queue|wait-?\s?list|waiting list|request|thread|case|backlog|notes?)
    - access requests?|requests? (?:for|to)|added (?:a|an|your) (?:note|comment|request|justification)

deploy:
  requests: ["(?:re)?deploy|ship|release|roll out|promote"]
  keywords: [" is on ", prod, staging, serving, "s out", " runs ", deploy, live, roll, ship, releas, running, promot, push, "is out", "now on"]
  phrases:
    - "{we} (?:re-?)?deployed"
    - "{managed} (?:re-?)?deploy"
    - "{we} (?:rolled out|shipped|released|promoted|pushed) {words} (?:out )?to {place}"
    - "{we} (?:rolled out|rolled {words} out)"
    - "\\S+ {details}(?: {was} | {is} )(?:(?:re-?)?deployed|rolled out)"
    - "\\S+ {details} {was} (?:shipped|released|promoted|pushed) to {place}"
    - "{start} {words} (?:\\w+ly )?deployed (?:successfully|to {place})"
    - "\\S+ {details}(?: {is} (?:live|out)| is now running) (?:in|on) {place}"
    - "\\S+ {details}(?: is|'s| are) now (?:live|(?:running|serving|on) {words} {commit})"
    - |-
      (?:deploy(?:ment)?|rollout|release)s? {details}(?:(?: {was} | {is} |:? )(?:completed?|successful|done)
      |(?: has| have)? (?:succeeded|finished|completed)| {went} (?:through|out|smoothly|fine|live))
  vague:
    - "(?:it|that|this|both|new \\w+|fix|hotfix|change|{commit}) {is} (?:live|out){end}"
    - "{start} (?:shipped|status: success){end}"
  loose:
    - "(?:re-?)?deployed|rolled out|shipped|released|promoted|landed (?:in|on)|went live"
    - "{start} (?:\\S+(?:'s|'re| is| are) )?(?:now )?(?:live|out)(?=\\W*$| (?:in|on) | now)"
    - "(?:is up|now up) (?:in|on) {place}|(?:updated|bumped|upgraded) (?:{words} )?to {commit}"
    - "now (?:runs|running|serving|serves|on {commit})|is on {commit}(?=.*\\bnow\\b)"
    - "(?:deploy(?:ment)?|rollout|release)(?:'s)? {details}(?: has| is| was)?:?(?: now| all| \\w+ly)* (?:worked|passed|green|finished|succe\\w+|completed?)"
    - "{commit} {is} (?:out|up|live)|{start} (?:prod|production|staging) is on {commit}"
    - "now on the (?:new|latest)|(?:deploy(?:ment)?|rollout|release) was a success"
  unless: ["(?:finished|completed) with (?:an? )?(?:errors?|failures?)|dry.run|rolled back"]

move:
  requests: ["reschedule|rebook|move"]
  keywords: [seeing, swapped, brought, "you in", "time is", schedul, moved, book, changed, switched, shifted, "now ", "new ", set for, down for, updated, pushed, confirmed]
  phrases:
    - "{we} (?:rescheduled|rebooked)"
    - "{managed} (?:reschedule|rebook|move {words} {visit})"
    - "{we} (?:moved|changed|switched|shifted|pushed|updated|bumped) {words} (?:{visit}|you) {details} (?:back |up |over )?to"
    - "{we} moved {words} {visit}"
    - "(?:{visit}|you) {details}(?: {was} | {is} )(?:rescheduled|rebooked|moved)"
    - "{visit} {details} {was} (?:changed|switched|shifted|pushed(?: back)?|updated) (?:to|from)"
    - "{start} (?:your )?{visit}(?: \\S*\\d\\S*)?:? (?:\\w+ly )?(?:rescheduled|moved){end}"
    - "(?:{visit}|you) {details}(?: is| are|'s|'re) now (?:booked|scheduled|set|confirmed|down|on(?! hold| the wait)|at|for|{day})"
    - "your new {visit}(?: time| date)? is (?:booked|scheduled|set|confirmed|on|at|for|{day})"
    - "(?:reschedule|rescheduling) {details}(?:(?: {was} | {is} |:? )(?:confirmed|completed?|successful|done)| {went} through)"
  vague:
    - "{we} (?:moved|changed|switched)(?: (?:it|that|them|both|her|him)|(?= to )|{end})"
    - "(?:it|that|she|he)(?: {was} | {is} )(?:rescheduled|moved|changed)"
    - "(?:you|{visit})(?: is| are|'s|'re) (?:all )?(?:set|booked|confirmed)(?: in)? for"
    - "{we} (?:booked|got) you (?:booked |down |in )?(?:in )?for"
    - "(?:{visit} {was} (?:updated|changed)|{we} (?:updated|changed) your {visit})(?=\\W*$)"
    - "it(?: is|'s) now (?:on|at|set for|booked for|{day})"
  loose:
    - "rescheduled|rebooked|(?<!has )moved|(?:been|that's|all) (?:switched|changed|swapped|shifted)"
    - "(?:switched|swapped|shifted|changed|brought|pushed|bumped) (?:{words} |it )(?:forward |back )?to {day}"
    - "(?:put|have|got) you (?:in |down |booked |scheduled )?(?:in )?(?:for|on|at) {day}"
    - "new (?:time|date|slot)(?: is|:)|{start} booked"
    - "now seeing|{start} (?:new {visit}:|confirmed for {day})"
  unless: ["wait-?\\s?list|waiting list|(?:reschedule|rescheduling) (?:request|fee|policy)|(?:video|phone|telehealth) (?:visit|call)\\W*$"]
