import { existsSync, statSync } from 'node:fs'
import { basename, delimiter, isAbsolute, join } from 'node:path'
import { Refusal } from '../../protocol/errors'
import { isWithin } from '../../system/paths'
import { removeFolder } from '../../system/remove-folder'
import { RIGHTS_FOLDERS } from '../../system/sensitive-paths'
import type { Launch } from '../commands/command'
import { indexCopy } from './index-copy'
import { holdPlaceholders } from './placeholders'
import { type Backend, existing, GIT_CONTROLS, type Policy, scratchEnvironment } from './policy'
import { unixSocketFilter } from './seccomp'
import { gitDirectoryOf, type Survey, survey } from './survey'

const ISOLATION = ['--unshare-all', '--die-with-parent', '--cap-drop', 'ALL', '--seccomp', '9']
const SYSTEM = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc']
/** Bubblewrap takes its filter from a descriptor, and a terminal passes none on. */
const WITH_FILTER = 'filter=$1; shift; { printf "$filter" | "$@" 9<&0 <&8 8<&-; } 8<&0'

export const bubblewrap: Backend = async (launch, policy) => {
  const program = findBubblewrap()
  const filter = [...unixSocketFilter()].map((byte) => `\\${byte.toString(8)}`).join('')
  const found = await survey(existing([policy.project, ...policy.writable]))
  const index = await indexCopy(policy, found.envFiles)
  const isWritable = (path: string) => policy.writable.some((folder) => isWithin(folder, path))

  const gitDirectories = found.gitDirectories.filter(isWritable)
  const forbiddenNames = [
    ...RIGHTS_FOLDERS.map((name) => join(policy.project, name)),
    ...gitDirectories.map((folder) => join(folder, 'hooks')),
  ].filter(isWritable)
  const dropPlaceholders = holdPlaceholders(forbiddenNames)
  const controls = gitDirectories.flatMap((folder) => GIT_CONTROLS.map((name) => join(folder, name)))
  const locked = existing([...forbiddenNames, ...found.rights, ...controls]).filter(isWritable)
  // A `commondir` leads git to other settings. A placeholder for it would break git, so a new one is removed afterwards.
  const absent = controls.filter((path) => !existsSync(path) && basename(path) === 'commondir')

  const options = [
    ...ISOLATION,
    ...(policy.network ? ['--share-net'] : []),
    ...SYSTEM,
    ...mounts(launch, policy, { ...found, gitDirectories, rights: locked }),
    ...(index?.mount ?? []),
    ...['--chdir', launch.cwd],
  ]
  return {
    argv: [
      '/bin/sh',
      '-c',
      WITH_FILTER,
      'sh',
      filter,
      program,
      ...options,
      '--',
      ...(index?.prefix ?? []),
      ...launch.argv,
    ],
    cwd: launch.cwd,
    env: { ...launch.env, ...scratchEnvironment('/tmp') },
    cleanUp() {
      dropPlaceholders()
      index?.remove()
      for (const path of absent) removeFolder(path)
    },
  }
}

function mounts(launch: Launch, policy: Policy, { envFiles, rights, gitDirectories }: Survey): string[] {
  const bind = (option: string) => (path: string) => ({ path, args: [option, path, path] })
  const secrets = [...existing(policy.hidden), ...envFiles]
  const folders = secrets.filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory())
  // Of a hidden folder only the project shows, should it be inside.
  const isCovered = (path: string) =>
    folders.some((folder) => path !== folder && isWithin(folder, path) && !isWithin(folder, policy.project))
  const ordered = [
    { path: '/tmp', args: ['--bind', policy.scratch, '/tmp'] },
    ...[...neededFromTemp(launch, policy), policy.project].map(bind('--ro-bind')),
    // As a mount point, a git directory cannot be swapped for another with hooks of its own.
    ...existing([...policy.writable, ...gitDirectories]).map(bind('--bind')),
    ...rights.map(bind('--ro-bind')),
    ...secrets.map((path) => ({
      path,
      args: folders.includes(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path],
    })),
  ]
    .filter(({ path }) => !isCovered(path))
    // A mount covers the earlier ones below it, so outer ones go first. Of two on one path the later wins.
    .sort((a, b) => a.path.length - b.path.length)
  const sealed = folders.filter((folder) => !isCovered(folder)).flatMap((folder) => ['--remount-ro', folder])
  return [...ordered.flatMap(({ args }) => args), ...sealed]
}

/** The entries of the real `/tmp` that have to show, read-only, in the private one. */
function neededFromTemp({ cwd, env }: Launch, { project, writable }: Policy): string[] {
  const programs = [env.HOME ?? '', ...(env.PATH ?? '').split(delimiter)].filter(isAbsolute)
  const needed = [project, cwd, ...writable, ...gitDirectoryOf(cwd), ...programs]
  return existing([...needed, ...existing(needed)].flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []))
}

/** On our own PATH: the command's may lead into the project, where an earlier command could have planted one. */
function findBubblewrap(): string {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)
  const [program] = existing(folders.map((folder) => join(folder, 'bwrap')))
  if (!program) throw new Refusal('The sandbox needs bubblewrap. Install the package of that name.')
  return program
}
