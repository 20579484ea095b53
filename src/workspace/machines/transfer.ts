// This machine's end of a transfer: what of a worktree may go, and taking in what comes back, which is not trusted.
import { existsSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { holdsKey, type KeyDigest } from '../../system/key-digests'
import { CREDENTIAL_PATHS, isSecretFile } from '../../system/sensitive-paths'
import { hashOf } from '../snapshots/files'
import { fieldsOf, type Git, SUBMODULE, withScratch } from '../snapshots/git'
import type { Location } from '../snapshots/methods'
import { copyIndex, stageAll } from '../snapshots/snapshots'
import { type StoreScope, storeGit, storeGitIn } from '../snapshots/store'
import type { TransferParams } from './methods'

const BATCH_BYTES = 16_000_000
const MAX_REMEMBERED = 500_000

const lines = (ids: string[]) => ({ input: ids.map((id) => `${id}\n`).join('') })

/** Stages the worktree in an index that lasts from call to call, so that only what changed is read. */
async function staged(scope: StoreScope & { location: Location }, afresh = false) {
  const index = join(scope.location.gitDir, 'transfer-index')
  if (afresh || !existsSync(index)) {
    await rm(`${index}.lock`, { force: true })
    await copyIndex(join(scope.location.gitDir, 'index'), index)
  }
  const git = (await storeGitIn(scope, scope.location)).with({ GIT_INDEX_FILE: index })
  await stageAll(git, scope)
  return { git, whole: await git.text(['write-tree']) }
}

export async function treeToSend({ keys, userHome, unless, ...scope }: TransferParams<'treeToSend'>) {
  const { git, whole } = await staged(scope, !unless)
  if (whole === unless) return null
  const files = (await git.list(['ls-files', '-z', '--stage'])).flatMap((entry) => {
    const [, mode, id = '', path = ''] = /^(\d+) (\w+) \d\t(.*)$/s.exec(entry) ?? []
    return mode === SUBMODULE ? [] : { id, path }
  })
  const withKeys = await blobsWithKeys(git, [...new Set(files.map(({ id }) => id))], keys)
  // A snapshot leaves out only the secret files that git does not track.
  // The repository may be the home folder itself.
  const credentials = CREDENTIAL_PATHS.map((path) => relative(dirname(scope.repository), join(userHome, path)))
  const isSecret = (path: string) =>
    isSecretFile(join(git.cwd, path)) || credentials.some((one) => `${path}/`.startsWith(`${one}/`))
  const withheld = files.flatMap(({ id, path }) => (withKeys(id) || isSecret(path) ? path : []))
  if (!withheld.length) return { whole, tree: whole, withheld }
  return withScratch(async (scratch) => {
    const rest = git.with({ GIT_INDEX_FILE: join(scratch, 'index') })
    await rest.run(['read-tree', whole])
    await rest.run(['update-index', '--force-remove', '-z', '--stdin'], { input: `${withheld.join('\0')}\0` })
    return { whole, tree: await rest.text(['write-tree']), withheld }
  })
}

/** The blobs that have been searched for one set of keys. Siblings mostly have the same files. */
let searched = { keys: '', blobs: new Map<string, boolean>() }

async function blobsWithKeys(git: Git, ids: string[], keys: KeyDigest[]): Promise<(id: string) => boolean> {
  const digest = hashOf(JSON.stringify(keys))
  if (searched.keys !== digest || searched.blobs.size > MAX_REMEMBERED) searched = { keys: digest, blobs: new Map() }
  const { blobs } = searched
  const unknown = keys.length ? ids.filter((id) => !blobs.has(id)) : []
  for (const batch of await inBatches(git, unknown)) {
    const { output } = await git.run(['cat-file', '--batch=%(objectsize)'], lines(batch))
    let at = 0
    for (const id of batch) {
      const start = output.indexOf('\n', at) + 1
      const end = start + Number(output.toString('latin1', at, start))
      blobs.set(id, holdsKey(output.subarray(start, end), keys))
      at = end + 1
    }
  }
  return (id) => blobs.get(id) ?? false
}

async function inBatches(git: Git, ids: string[]): Promise<string[][]> {
  if (!ids.length) return []
  const sizes = (await git.text(['cat-file', '--batch-check=%(objectsize)'], lines(ids))).split('\n').map(Number)
  const batches: string[][] = []
  let room = 0
  for (const [index, id] of ids.entries()) {
    const size = sizes[index] ?? 0
    if (!batches.length || size > room) {
      batches.push([])
      room = BATCH_BYTES
    }
    batches.at(-1)?.push(id)
    room -= size
  }
  return batches
}

/** The objects of `tree` that none of the `known` trees has. Those that git lacks here do not count. */
export async function objectsBeyondTrees(git: Git, tree: string, known: string[]): Promise<string[]> {
  const range = [tree, ...known.map((id) => `^${id}`)]
  const listed = await git.text(['rev-list', '--objects', '--no-object-names', '--ignore-missing', ...range, '--'])
  return listed.split('\n').filter(Boolean)
}

export async function packOf(git: Git, ids: string[]): Promise<string> {
  return (await git.run(['pack-objects', '-q', '--stdout'], lines(ids))).output.toString('base64')
}

export async function objectsToSend({ tree, known, ...scope }: TransferParams<'objectsToSend'>) {
  const git = storeGit(scope)
  return inBatches(git, await objectsBeyondTrees(git, tree, known))
}

export const packObjects = ({ ids, ...scope }: TransferParams<'packObjects'>) => packOf(storeGit(scope), ids)

/** Git refuses a tree with `..` or any spelling of `.git` in it, and writes through no link. */
export async function landChanges({ from, to, pack, ...scope }: TransferParams<'landChanges'>) {
  const { git, whole: before } = await staged(scope)
  await git.run(['unpack-objects', '-q', '--strict'], { input: Buffer.from(pack, 'base64') })
  const fields = fieldsOf((await git.run(['diff-tree', '-r', '-z', '--no-renames', from, to])).output, 'latin1')
  const entries = fields.flatMap((path, index) => {
    const [, mode, , id] = fields[index - 1]?.split(' ') ?? []
    return index % 2 ? `${mode} ${id}\t${path}\0` : []
  })
  // Files that changed only here, as by a hook or an apply, stay. Of a file that changed on both sides, theirs is the later.
  const after = await withScratch(async (scratch) => {
    const draft = git.with({ GIT_INDEX_FILE: join(scratch, 'index') })
    await draft.run(['read-tree', before])
    await draft.run(['update-index', '-z', '--index-info'], { input: Buffer.from(entries.join(''), 'latin1') })
    return draft.text(['write-tree'])
  })
  await git.run(['read-tree', '-m', '-u', before, after])
  return { before, after }
}
