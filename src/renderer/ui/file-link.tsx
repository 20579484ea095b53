import { desktop, tildePath } from '../client/engine'
import { showFailure } from './toast'

/** A path that opens in the user's editor, or for a folder in the file manager. */
export function FileLink({ path, children = tildePath(path) }: { path: string; children?: string }) {
  return (
    <button
      type="button"
      title={tildePath(path)}
      className="wrap-anywhere text-left underline decoration-line-strong underline-offset-2 hover:text-ink hover:decoration-ink"
      onClick={() => desktop.openInEditor(path).catch(showFailure)}
    >
      {children}
    </button>
  )
}
