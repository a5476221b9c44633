Common:
  query: |
    gor #dbsnp# | where AF >= ${least.val}
    <#if chrom.val??> | where Chrom = '${chrom.val}'</#if>
  arguments:
    - {name: least, type: number, default: 0.1}
    - {name: chrom, type: string, optional: true}
  perspectives:
    - {name: Indels, filter: len(Ref) != len(Alt)}
Rarest:
  query: rank genome AF -o asc | where rank_AF <= ${count.val}
  arguments:
    - {name: count, type: number}
