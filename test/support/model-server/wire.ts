import { hash } from 'node:crypto'
import type { Block, Wire } from './types'

export const data = (value: unknown) => `data: ${JSON.stringify(value)}\n\n`

export const event = (type: string, fields: object = {}) => `event: ${type}\n${data({ type, ...fields })}`

export const COMMENT = ': keep-alive\n\n'

export function halves(text: string): [string, string] {
  const characters = [...text]
  const middle = Math.ceil(characters.length / 2)
  return [characters.slice(0, middle).join(''), characters.slice(middle).join('')]
}

/** The text of content that is either a string or a list of parts. */
export function textOf(content: Wire): string {
  if (typeof content === 'string') return content
  return (content ?? []).flatMap((part: Wire) => (part.text && !part.thought ? [part.text] : [])).join('\n')
}

export const toBlock = (value: unknown): Block => ({ json: JSON.stringify(value) })

const sortKeys = (_key: string, value: Wire) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value

/** A base64 digest in which the order of keys does not matter. */
export const sign = (...values: unknown[]) => hash('sha256', JSON.stringify(values, sortKeys), 'base64')
