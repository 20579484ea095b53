import type { ReactNode } from 'react'
import { FileLink, type Place } from './file-link'

/** A path with an extension, then `:line`. It starts at the start of a word, which leaves out addresses and keeps the search linear. */
const PLACE =
  /(?<![^\s([{<"'`=,;])((?:[a-z]:)?[\p{L}\p{N}_.~@+/\\-]{1,300}\.[a-z][a-z\d]{0,9})(?::(\d{1,7})(?:[:-]\d{1,7})?)(?!\w)/giu
const HOST = /^[\w.-]+\.(com|org|net|io|dev|app|local|internal)$/i
const WHOLE_PATH = /^[\p{L}\p{N}_.~@+-]*(\/[\p{L}\p{N}_.@+-]+)+\.[a-z][a-z\d]{0,9}$/iu

/** Text with each `file:line` in it made a link. */
export function linkPlaces(text: string): ReactNode {
  const parts: ReactNode[] = []
  let done = 0
  for (const { 0: whole, 1: path = '', 2: line, index } of text.matchAll(PLACE)) {
    if (HOST.test(path)) continue
    parts.push(
      text.slice(done, index),
      <FileLink key={index} path={path} line={Number(line)}>
        {whole}
      </FileLink>,
    )
    done = index + whole.length
  }
  return [...parts, text.slice(done)]
}

/** As `linkPlaces`, for inline code, where a path with no line is also taken for a file. */
export function linkCode(code: string): ReactNode {
  return code.length < 300 && WHOLE_PATH.test(code) ? <FileLink path={code}>{code}</FileLink> : linkPlaces(code)
}

/** The place that a Markdown link such as `src/a.ts:12` or `src/a.ts#L12` names, unless it is an address. */
export function placeOfLink(href: string): Place | undefined {
  const [, path, line] = /^(?!\/\/)([^:#?]+\.\w+)(?:(?::|#L)(\d{1,7})[-:L\d]*)?$/.exec(href) ?? []
  return path ? { path: path.replaceAll('%20', ' '), line: line ? Number(line) : undefined } : undefined
}
