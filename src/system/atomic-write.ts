// Puts a file's whole content in place or none of it, by writing a draft beside it and renaming that.
import { randomUUID } from 'node:crypto'
import fs, { type Stats } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { realPathOf, statOf } from './files'
import { platform } from './platform'

type Content = string | Buffer

interface Options {
  /** Set exactly, whatever the umask. With `link`, the content is the target of a symbolic link. */
  mode?: number | 'link'
  /** The file that is replaced. Its owner is kept, and its mode unless another is given. */
  replaced?: Stats | null
  /** Whether to wait until the content is on the disk. */
  flush?: boolean
  /** Names the draft, so that a repeated write clears what a killed one left. Only for a file that has one writer. */
  draftId?: string
  /** Runs at the last moment before the file is replaced, and throws to leave it. */
  check?(): void
}

/** A link at `path` is replaced, not followed. The folder has to exist. */
export function writeAtomic(path: string, content: Content, options: Options = {}): void {
  const draft = new Draft(path, options.draftId)
  try {
    draft.write(content, options)
    if (options.flush && draft.fd !== undefined) fs.fdatasyncSync(draft.fd)
    draft.commit(options.check)
  } finally {
    draft.discard()
  }
}

/** `writeAtomic` with `flush`, for a process that has other work to do while it waits for the disk. */
export async function writeAtomicAsync(
  path: string,
  content: Content,
  options: Omit<Options, 'flush' | 'check'>,
): Promise<void> {
  const draft = new Draft(path, options.draftId)
  try {
    draft.write(content, options)
    if (draft.fd !== undefined) await promisify(fs.fdatasync)(draft.fd)
    draft.commit()
  } finally {
    draft.discard()
  }
}

/** For our own files and the person's settings, which may be links into their dotfiles: it writes through a link. */
export function saveFile(path: string, text: string, options: { mode?: number; flush?: boolean } = {}): void {
  writeAtomic(realPathOf(path), text, { flush: true, replaced: statOf(path), ...options })
}

/** Removes what a killed write with this `draftId` left. */
export function clearDraft(path: string, draftId: string): void {
  new Draft(path, draftId).discard()
}

class Draft {
  fd?: number
  private readonly path: string

  constructor(
    private readonly target: string,
    id?: string,
  ) {
    // Not named after the target, whose name may be as long as a name can be.
    this.path = join(dirname(target), `.offshoot-${id ?? randomUUID()}.tmp`)
    if (id) this.discard()
  }

  write(content: Content, { replaced, mode = replaced?.mode }: Options): void {
    if (mode === 'link') {
      fs.symlinkSync(content, this.path)
      return
    }
    this.fd = fs.openSync(this.path, 'wx', mode === undefined ? 0o666 : 0o600)
    fs.writeFileSync(this.fd, content)
    try {
      if (replaced) fs.fchownSync(this.fd, replaced.uid, replaced.gid)
    } catch {
      // Only root may give a file away.
    }
    try {
      if (mode !== undefined) fs.fchmodSync(this.fd, mode)
    } catch (error) {
      // Some file systems have no modes.
      if (!['EPERM', 'EINVAL', 'ENOSYS'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error
    }
  }

  commit(check?: () => void): void {
    this.close()
    // Whoever has the file open may be changing it, so each try is checked.
    platform.whenNotBusy(() => {
      check?.()
      fs.renameSync(this.path, this.target)
    })
  }

  discard(): void {
    this.close()
    fs.rmSync(this.path, { force: true })
  }

  private close(): void {
    const { fd } = this
    this.fd = undefined
    if (fd !== undefined) fs.closeSync(fd)
  }
}
