import { createContext, type ReactNode, use } from 'react'
import { desktop } from '../../client/engine'
import { showFailure } from '../toast'

/** The folder that relative paths below it are taken from. Without one, places in files stay plain text. */
export const FolderContext = createContext<string | null>(null)

export interface Place {
  path: string
  line?: number | undefined
}

/** The function that opens a place in the person's editor, or null where no folder is known. */
export function useOpenPlace() {
  const folder = use(FolderContext)
  if (folder === null) return null
  return ({ path, line }: Place) => {
    const written = path.replace(/^~(?=[\\/])/, () => desktop.userHome)
    const absolute = /^([\\/]|[a-z]:)/i.test(written) ? written : `${folder}/${written}`
    desktop.openInEditor(absolute, line && line > 0 ? Math.floor(line) : undefined).catch(showFailure)
  }
}

export function FileLink({ children, ...place }: Place & { children: ReactNode }) {
  const open = useOpenPlace()
  if (!open) return children
  return (
    <a
      href={`#${place.path}`}
      title={`Open ${place.path} in the editor`}
      draggable={false}
      className="rounded-sm text-accent underline decoration-accent/30 underline-offset-2 hover:decoration-accent"
      onClick={(event) => {
        event.preventDefault()
        open(place)
      }}
    >
      {children}
    </a>
  )
}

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
