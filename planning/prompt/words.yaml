# The kinds of word that the reader knows, as patterns for lower-case text with spaces for hyphens. Each line is an
# alternative. The first that fits wins, so idioms come first and phrases before their words. A name in angle brackets
# stands for a pattern of words.py.
IDIOM: |  # these only look like instruments, sections, lengths or negations
  drum ?(?:and|&|'?n'?) ?bass|(?:future|uk|miami|melodic) bass|bass (?:music|house|boost\w*)
  chorus(?: (?:effect|pedal|of|drenched|laden|soaked|heavy)|ed)|(?:nervous|mental) breakdown|(?:twelve|12) bar blues|\w+ hitting|off beat
  (?:rain|water|needle|tear) ?drops?|one drop(?! at)|drop(?:ped)? (?:[b-e]#?|a(?= tun))
  no (?:wave|one)|not (?:only|just)|never ending|non stop|(?:royalty|copyright) free
  free (?:jazz|form|flowing|spirit\w*)|(?:laid|stripped) back(?! to)|(?:high|low) end|voice ?overs?
  (?:the|roaring|early|late|mid) [0-9]0 ?s(?! mark)|(?:[5-9]0|00|[0-9]{4}|[3-9]0[379])s(?! long| mark)
  (?:am|\w+'m|\w+'re|are) after|bells and whistles
  no strings attached|heart ?strings|\w+ string(?= (?:acoustic|electric|bass))
  (?:podcast|youtube|video|channel|show|stream|news|game|anime) (?:intro|outro|ending|opening)
  (?:intro|outro|opening|ending) (?:music|jingle|theme|credits|for)
UNREAD: |  # requests that a plan cannot enforce
  \d+(?:[:;]\d\d){3}|\d+ ?(?:lufs|ms|beats(?! per))|[a-z]+ty(?: \w+)? bpm
  \d+ ?(?:se[gk]\w+|minut[oi]\w*|minuten)|\d,\d+ ?min\w*|(?<![(\w])[^\W\d\x00-\u024f\u1e00-\u1eff]{2,}
  (?:key|tempo|time signature|met(?:er|re)) changes?|changes? (?:of |the )?(?:key|tempo)|modulat(?:es|ing|ion) to
  speed(?:s|ing)? up|slow(?:s|ing)? down|accelerando|ritardando|rallentando|gets? (?:faster|slower)
  dorian|phrygian|(?:mixo)?lydian|locrian
FORM: '(?:[abc] ?){3,12}(?= (?:song )?(?:form|structure))|(?:form|structure):? +(?:[abc] ?){2,11}[abc]'
CLOCK: '<clock>(?: min(?:ute)?s?)?'
LENGTH: '<number> ?(?:bars?|measures?)|(?:(?<=from )|(?<=at ))second [0-9]{1,3}|(?!808s)<time>|(?<![\w:]):[0-5][0-9](?= (?:spot|ad|commercial|promo)\b)'
BAR: '(?:bar|measure) [1-9][0-9]{0,3}'
PRAISE: 'can''?t (?:get enough of|go wrong with)'
UNACCOMPANIED: 'a ?capp?ella|no instruments(?! but| except| other)'
ELSE: '(?:nothing else|no other instruments?|no accompaniment)(?! but| except| other)'
ONLY: |
  only|just|alone|lone|unaccompanied|solely|exclusively|purely|strictly|nothing more than|(?:by|on) (?:itself|its own)
  (?:stripp?\w*|pared)(?: back| down)? to|(?:nothing|no (?:other )?instruments?) (?:but|except(?: for)?|other than)
"NO": |
  can'?t (?:stand|bear)
  (?<!:\s)no(?! go\b)|no(?= \w)(?! go\b)|not|\w+n't|(?:do|does|wo|ca)nt|cannot|never|neither|zero|without|w/o|minus|nothing(?: with)?|none of(?= the| your| any)|non(?= <player>)
  sans|pas de|ohne|kein\w*|sin|sem|senza
  (?:free|devoid|absence|clear|rid|stripped|bereft|shorn|sick|tired) (?:of|from)|allergic to|refrain(?:s|ing)? from|lack(?:s|ing)?|instead of|rather than|hold (?:off|the)
  (?:everything|anything|(?:all|any) instruments?) (?:but|except(?: for)?)|(?:stay|keep|sh)(?:s|y|ies)? away from
  (?:avoid|exclud|omit|skip|remov|ditch|eliminat|disabl|dislik|forget|forbid|hat(?=e))(?:e|e?s|(?<=hat)ed|[pt]?ing|ions?)?
  (?:loath|detest|despis|veto|refus|reject|delet|suppress|banish|eschew|forgo|shun|ignor|abandon)(?:e|e?s|ed|ing)?
  nix|ban|axe|(?:do(?:es|ing)? away|dispens(?:e|es|ing)) with|(?:pass(?:es)?|lay off) on|lay off|swap out
  (?:lose|kill|mute|cut|scrap|scratch|dump|chuck|bin|silence|strip|drop(?! the (?:bass|beat)))(?= the| all| any)|(?:leav|tak|cut|strip|keep)(?:e|e?s|[pt]?ing)? (?:out|away)(?= the| all| any| ?[:=]| <player>)
  (?:negatives?(?: prompt| tags| styles)?|unwanted|banned|blacklist|blocked)(?= ?[:=])
HEDGE: 'less|fewer|barely|hardly|too (?:much|many)|(?:easy|light) on|(?:tone|turn|dial) (?:down|back)|reduce|optional|nope|nah|replac\w+|swap'
SAME: '(?:the )?same (?:goes )?(?:for|with)|ditto(?: for)?|likewise(?: for)?'
THERE: '(?:for|in|during|at) that (?:part|section|bit|point|moment)|right there'
WAITS: 'h[oe]ld(?:s|ing)? back|waits?|save'
OPENS: '(?:start|open|begin|kick)(?:s|n?ing)?(?: off| out| \w+ly)? (?:with|on)|at first|initially'
CLOSES: '(?:end|clos|finish|conclud)(?:e|e?s|ing)?(?: off| out| \w+ly)? (?:with|on)'
FADES: 'fad(?:e|es|ing) ?(?:out|away|in|to|into)'
LEAVES: |
  (?:drop|cut|go|fall|di|sit|lay|pull)(?:e?s|e|[pt]?ing)? (?:out|away|off|silent|quiet)
  (?:stop|exit|disappear|rest(?! of)|pause|vanish)s?|leaves
ENTERS: |
  (?:com|kick|bring|mov|drop|slam|crash)(?:e|e?s|ing)? (?:back in(?! the)|back|in(?! \d))|back in(?! the)
  (?:enter|join|return|arrive|appear|start|begin)(?:s|n?ing)?(?: in(?! the))?|add(?:ed)?|introduce[sd]?
OUT: |  # negations that follow their noun
  (?:out|off|away)(?! (?!of|until|till|in|for|from|at|on|during|after|before|the|this|and|but|so|please|\w+ly\b)[a-z])
  off limits|out altogether|none|false|no|(?<=:\s)0(?![.:]\d)|\? ?no\b|absent|gone|silent|free|no go|(?:left|kept|taken) (?:out|away)
  (?:exclud|bann|mut|omitt|remov|prohibit|unwant|unneed|undesir|avoid)ed|forbidden|unnecessary|unwelcome|not (?:an option|ok|okay)
PART: '<long part>(?! out| off| away)|(?!<player>\b)<part>'
PLAYER: '(?:no)?<player>(?: ?less)?'
EDGE: '(?:very )?(?:beginning|opening|ending|ends?|middle)(?: of the (?:song|track|piece))?|half ?way|mid ?way|outset|(?<=from the )top'
ALWAYS: 'throughout(?! the (?!song|track|piece|whole))|always|must|all the way'
THEN: '(?:and )?then|followed by|(?:lead|go|build)(?:e?s|ing)? into|after that|later|eventually|finally|>+'
PREP: |
  (?:except|but not|other than|apart from|outside)(?: (?:in|for|during|on|at|of))?|in|on|at|@|during|for
  through(?:out)?|from|when|once|until|till?|up to|before|after|by|between|around|about|near|towards?|~
  under(?:neath)?|beneath|across|behind
QUIET: '(?:quiet|soft|calm|gentle|mellow|hushed|low energy|intimate)(?:e?r|e?st|ly)?'
LOUD: '(?:loud|bigg?|huge|massive|powerful|explosive|energetic|intense|high energy|anthemic)(?:e?r|e?st)?'
SIZE: 'short|brief|long|extended'
LASTS: '(?:that |which )?(?:last(?:s|ing)|should last)|(?:total )?(?:length|duration|runtime)'
ORDINAL: '<ordinal>'
TIMES: 'x ?[2-8]|twice'
NUMBER: '<number>'
DET: 'a|an|the|some|each|every|both'
WITH: 'with|w/?|features|featuring|plus|has(?! to)|over'
AND: 'and|''?n''?|&|\+'
OR: 'or|nor|/'
BUT: 'but|while|whereas|where|although|though|yet(?= \w)|so|because'
TO: 'to'
FILLER: |
  any|anything|all|more|of|i|me|it|there|please|am|keep|leave|take|use|using|want(?:s|ing)?|(?:ha(?:s|ve)|needs?) to|need(?:s|ing)?|includ(?:e|ing)
  have|put|hear|like|feature
  do|is|are|be|should|will|would|kind|sort|even|really|whatsoever|entirely|completely|exactly|roughly
  approximately|right|again|mark|plays?|playing|stays?|instruments?|single
  allowed|wanted|needed|necessary|used|included|required|welcome|present
COMMA: ','
COLON: '[:=]'
STOP: '[.;!?|\n]'
WORD: '[\w'']+'
