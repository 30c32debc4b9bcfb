"""Words that a lyric model must not learn."""

import re
from collections.abc import Iterable

from descant.score.language.verse import line_key

_ENGLISH = """
nigg(er|a|ah|ur|ard|ardly) negro negress dark(y|ey|ie) coon pickaninn(y|ie) sambo mulatto blackamoor hottentot kaffir
squaw redskin injun savage heathen gyps(y|ie) gips(y|ie) chink chinam[ae]n jap gook coolie paki raghead wop dago spic
wetback kike yid hun kraut fag faggot dyke trann(y|ie) retard retarded spastic cripple midget whore harlot slut wench
strumpet bitch cunt
""".split()
_CHINESE = "黑鬼 支那 鬼子 蛮夷 胡虏 鞑子 婊子 贱人".split()
_SLUR = re.compile("|".join([rf"\b(?:{'|'.join(_ENGLISH)})(?:e?s|'s)?\b", *map(" ".join, _CHINESE)]))


def has_slur(words: Iterable[str]) -> bool:
    return bool(_SLUR.search(line_key(words)))
