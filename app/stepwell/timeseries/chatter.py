"""Words of asking and telling, which change no number. Any other word that nothing takes leads to a question.

They count only once channels are matched, so each may still be part of a name.
"""

_VERBS = """
    achieve acquire advise amount analyse analyze answer appear apply appreciate arrive ask assess attain base
    believe bother bring calculate call capture care characterise characterize check clarify climb collect
    come compile compute confirm consider contain correspond creep deliver derive determine dig dip discover display
    document establish estimate evaluate examine exhibit exist experience explore extract feed fetch
    figure focus gather generate give grab guess hand happen hear help hold hope hover identify imagine indicate
    inform inspect intend investigate keep land learn like linger locate log look love make manage measure mention
    narrow need note notice observe obtain occur offer operate perform plunge pour prefer prepare print proceed
    produce provide pull push put quantify query quote reach recalculate recall receive reckon recompute record redo
    refer register remain remember remind repeat reproduce request require rerun restrict retry return reveal review
    run sample say search seem send settle shoot show sink sit soar specify spend spit stand state stay suppose take
    tally tell thank think throw touch try understand use verify view want wish wonder work yield
"""
_OTHERS = """
    able absolutely actual additionally ahead alone already alright altogether anybody anyhow anyone anyway anyways
    approx approximately archive archived around asset available back basically became become becomes becoming being
    big bit blown brought calc calculation came certain certainly chilly city complete concerning condition curious
    d database dataset dates definitely descriptive device directly doing done down dropping dug either else enough
    entire entry equally equipment equivalent essentially even eventually exact facing far finally finding fine
    folks found full further gauge gave general generally gets getting gimme given goes going gonna good gotten guys
    happy having he held her here him his historian historic historical hits hitting honestly hopefully however idea
    indeed individual information instrument interested interesting its itself just kept kind kindly large lay lets
    lie lies likewise literally little ll logger lookup lot m madam mate maybe meanwhile merely metric metrics might
    mind mine must myself namely numbers numeric numerical occurrence ok okay ours particular particularly perhaps
    plant pls plus plz pointing possible possibly precise precisely pretty probably purely question quite raw re
    read readout real really regarding relevant respective rough roughly said sank sat saw scada scope sent shall
    she should shown similar similarly simple simply sir site some somebody someone something sorry sort specific
    specifically station statistic statistically still stood stuff such summarize sunk sure switch system table tag
    taken terms thank thanks thing things tho though thought told too took totally town trace truly turned type
    ultimately unit up usable valid ve very wanna way whether whole whose wise yeah yes yet
"""


def _forms(verb: str) -> list[str]:
    """The regular ones, among some that nobody writes."""
    stem = verb.removesuffix("e")
    doubled, with_i = verb + verb[-1], verb.removesuffix("y") + "i"
    endings = ("ed", "ing")
    return [verb, f"{verb}s", f"{verb}es", f"{with_i}es", *(a + b for a in (stem, doubled, with_i) for b in endings)]


CHATTER = frozenset([*_OTHERS.split(), *(form for verb in _VERBS.split() for form in _forms(verb))])
