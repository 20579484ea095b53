import { randomUUID } from 'node:crypto'
import { rmSync } from 'node:fs'
import { readFile, stat, utimes, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { isWithin } from '../../system/paths'
import { shellCommand } from '../../system/processes'
import { existing, type Policy } from './policy'
import { gitDirectoryOf } from './survey'

/** Runs inside the sandbox, since a repository's settings can make git run programs. */
const PREPARE = `index=$1 project=$2 count=$3; shift 3
(
  export GIT_INDEX_FILE=$(mktemp)
  cp -p "$index" "$GIT_INDEX_FILE" && cd "$project" &&
    git --literal-pathspecs ls-files -z -- "\${@:1:count}" | git update-index --assume-unchanged -z --stdin &&
    cat "$GIT_INDEX_FILE" >"$index"
  rm -f "$GIT_INDEX_FILE"
) >/dev/null 2>&1
shift "$count"; exec "$@"`

/**
 * A hidden `.env` file that git tracks looks changed, and makes `git diff` fail. A read-only command can be given a copy
 * of the index that tells git to leave those files alone. Undefined if there is no need, or the command may write.
 */
export async function indexCopy({ project, writable, scratch }: Policy, envFiles: string[]) {
  const files = envFiles.filter((path) => isWithin(project, path))
  if (writable.length > 0 || files.length === 0) return undefined
  const [index] = existing(gitDirectoryOf(project).map((folder) => join(folder, 'index')))
  if (!index) return undefined
  const content = await readFile(index)
  if (!content.includes('.env')) return undefined
  const copy = join(scratch, `.index-${randomUUID()}`)
  await writeFile(copy, content)
  // Git goes by the index's own age to tell which entries it can trust.
  const { atime, mtime } = await stat(index)
  await utimes(copy, atime, mtime)
  return {
    mount: ['--bind', copy, index],
    prefix: [...shellCommand(PREPARE), 'bash', index, project, String(files.length), ...files],
    remove: () => rmSync(copy, { force: true }),
  }
}
