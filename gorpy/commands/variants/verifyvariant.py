from __future__ import annotations

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command, Option, Role
from gorpy.commands.variants._alleles import ALT, REF
from gorpy.errors import shown
from gorpy.kernels.strings import character_counts, equal
from gorpy.streams.batch import Batch
from gorpy.streams.columns import in_case
from gorpy.streams.genome import read_bases
from gorpy.streams.stream import Stream


def verifyvariant(call: Call) -> Stream:
    ref, alt = REF.named(call, call.header), ALT.named(call, call.header)
    if ref is None or alt is None:
        missing = REF if ref is None else ALT
        raise call.misuse(f"No column is named {' or '.join(missing.names)}. Give {missing.option}.")
    most, reference = call.integer("-maxlen", 16, least=0), call.context.genome.reference

    def work(batch: Batch) -> Batch:
        loci, refs = batch.loci, batch.text(ref)
        bases = read_bases(reference, loci.chromosomes, loci.positions, loci.positions + character_counts(refs) - 1)
        differs = ~equal(in_case(refs, upper=True), in_case(bases, upper=True))
        if (is_bad := differs | (character_counts(batch.text(alt)) > most)).any():
            row = int(is_bad.argmax())
            if differs[row]:
                problem = f"The row's ref is {shown(refs[row])}, but the reference has {shown(bases[row])}."
                raise batch.error(row, problem, "Is it the right build, and are the positions counted from 1?")
            raise batch.error(row, f"The alt {shown(batch.text(alt)[row])} is longer than {most}.", "Raise -maxlen.")
        return batch

    return call.stream.transform(call.header, work, skippable=False)


COMMAND = Command(
    "VERIFYVARIANT [options]",
    "Pass rows on, and fail at the first whose ref is not what the reference has, or whose alt cell is too long.",
    verifyvariant,
    role=Role.GOR_STEP,
    options=[
        Option("-ref column", "By default REF or REFERENCE."),
        Option("-alt column", "By default ALT, CALL or ALLELE."),
        Option("-maxlen n", "The longest alt cell; 16 by default."),
    ],
    examples=["gor #dbsnp# | verifyvariant | group genome -count"],
)
