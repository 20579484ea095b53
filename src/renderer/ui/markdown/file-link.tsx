import { createContext, type ReactNode, use } from 'react'
import { desktop } from '../../client/client'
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
