import Anser from 'anser'
import { memo } from 'react'
import { stripEscapes } from '../../../protocol/text'
import { linkPlaces } from '../../ui/markdown/places'
import { COLOURS } from './colours'

const LOOKS: Partial<Record<Anser.DecorationName, string>> = {
  bold: 'font-semibold',
  dim: 'text-muted',
  italic: 'italic',
  underline: 'underline',
}

function colourOf(name: string | null): string | undefined {
  return Object.entries(COLOURS).find(([known]) => name?.endsWith(known))?.[1]
}

/** A command's output in its colours. Backgrounds and exact shades are left out, since they could hide text. */
export const Coloured = memo(({ text }: { text: string }) => (
  <pre className="wrap-anywhere whitespace-pre-wrap">
    {Anser.ansiToJson(text, { use_classes: true, remove_empty: true }).map(({ content, fg, decorations }, index) => (
      <span key={index} style={{ color: colourOf(fg) }} className={decorations.map((name) => LOOKS[name]).join(' ')}>
        {linkPlaces(stripEscapes(content))}
      </span>
    ))}
  </pre>
))
