import { stripEscapes } from '../../../protocol/text'
import { Chip } from '../../ui/chip'
import { FileLink, FolderContext } from '../../ui/markdown/file-link'
import { linkPlaces } from '../../ui/markdown/places'
import type { Finding, Review } from './results'

const VERDICTS = {
  holds: { tone: 'accent', label: 'Holds' },
  holds_with_caveats: { tone: 'warn', label: 'Holds with caveats' },
  does_not_hold: { tone: 'danger', label: 'Does not hold' },
} as const

export function Verdict({ verdict }: Pick<Review, 'verdict'>) {
  return <Chip tone={VERDICTS[verdict].tone}>{VERDICTS[verdict].label}</Chip>
}

const TONES: Record<string, 'danger' | 'warn'> = { critical: 'danger', high: 'danger', medium: 'warn' }

/** Relative paths are taken from `cwd`. */
export function Findings({ findings, cwd }: { findings: Finding[]; cwd: string }) {
  return (
    <FolderContext value={cwd}>
      <ul aria-label="Findings" className="divide-y">
        {findings.map(({ path, line, severity, text, by }) => (
          <li key={`${path}:${line}:${text}`} className="wrap-anywhere flex flex-col gap-1 px-3 py-2">
            <div className="flex flex-wrap items-center gap-x-2 text-sm">
              {severity && <Chip tone={TONES[severity.toLowerCase()]}>{severity}</Chip>}
              {path && (
                <span className="font-mono">
                  <FileLink path={path} line={line}>
                    {line ? `${path}:${line}` : path}
                  </FileLink>
                </span>
              )}
              {by && <span className="ml-auto text-muted">{by.join(', ')}</span>}
            </div>
            <p className="whitespace-pre-wrap text-[13px]">{linkPlaces(stripEscapes(text))}</p>
          </li>
        ))}
      </ul>
    </FolderContext>
  )
}
