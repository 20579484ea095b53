import { existsSync, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { Refusal } from '../../protocol/errors'
import { isWithin } from '../../system/paths'
import { quarantine } from '../../system/quarantine'
import { removeFolder } from '../../system/remove-folder'
import { RIGHTS_FOLDERS, SERVERS_FILE } from '../../system/sensitive-paths'
import { maskForGit } from './git-masks'
import { holdPlaceholders } from './placeholders'
import { type Backend, existing, GIT_CONTROLS, ownProgram, type Policy, scratchEnvironment } from './policy'
import { unixSocketFilter } from './seccomp'
import { repositoryOf, type Survey, surveyView } from './survey'
import { type View, viewOf } from './view'

const ISOLATION = ['--unshare-all', '--die-with-parent', '--cap-drop', 'ALL', '--seccomp', '9']
const SYSTEM = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc']
/** Bubblewrap takes its filter from a descriptor, and a terminal passes none on. */
const WITH_FILTER = 'filter=$1; shift; { printf "$filter" | "$@" 9<&0 <&8 8<&-; } 8<&0'

export const bubblewrap: Backend = async (launch, policy) => {
  const program = ownProgram('bwrap')
  if (!program) throw new Refusal('The sandbox needs bubblewrap. Install the package of that name.')
  const filter = [...unixSocketFilter()].map((byte) => `\\${byte.toString(8)}`).join('')
  const view = viewOf(launch, policy)
  const { visible = [] } = policy
  const found = await surveyView(view, policy)
  const isMasked = (path: string) => !visible.includes(path)
  const isOwn = (path: string) => [view.checkout, ...policy.writable].some((folder) => isWithin(folder, path))
  const masks = await maskForGit(
    found.secretFiles.filter(isOwn),
    policy.unapproved ? gitSettings(found, policy) : [],
    launch.env,
  )
  const secrets = existing([...policy.hidden, ...found.secretFiles]).filter(isMasked)
  const isWritable = (path: string) => policy.writable.some((folder) => isWithin(folder, path))

  const gitDirectories = found.gitDirectories.filter(isWritable)
  const forbiddenNames = [
    ...RIGHTS_FOLDERS.map((name) => join(policy.project, name)),
    ...gitDirectories.map((folder) => join(folder, 'hooks')),
  ].filter(isWritable)
  const dropPlaceholders = holdPlaceholders(forbiddenNames)
  const servers = join(policy.project, SERVERS_FILE)
  const endQuarantine = isWritable(servers) ? quarantine(policy.home, servers) : undefined
  const controls = gitDirectories.flatMap((folder) => GIT_CONTROLS.map((name) => join(folder, name)))
  const locked = existing([...forbiddenNames, ...found.rights, ...controls]).filter(
    (path) => isWritable(path) && !(endQuarantine && path === servers),
  )
  // A `commondir` leads git to other settings. A placeholder for it would break git, so a new one is removed afterwards.
  const absent = controls.filter((path) => !existsSync(path) && basename(path) === 'commondir')

  const options = [
    ...ISOLATION,
    ...(policy.network ? ['--share-net'] : []),
    ...SYSTEM,
    ...mounts(policy, view, { secrets, gitDirectories, rights: locked, copies: masks.copies }),
    ...['--chdir', launch.cwd],
  ]
  return {
    argv: ['/bin/sh', '-c', WITH_FILTER, 'sh', filter, program, ...options, '--', ...launch.argv],
    cwd: launch.cwd,
    env: { ...masks.env, ...scratchEnvironment('/tmp') },
    cleanUp() {
      dropPlaceholders()
      endQuarantine?.()
      masks.remove()
      for (const path of absent) removeFolder(path)
    },
  }
}

function gitSettings({ gitDirectories }: Survey, { project, userHomes }: Policy): string[] {
  const folders = [...gitDirectories, repositoryOf(project)?.common ?? []].flat()
  const own = userHomes.flatMap((home) => [join(home, '.gitconfig'), join(home, '.config/git/config')])
  // A dotfiles folder is followed, but not a link that a command could have made.
  return [...new Set(folders)].map((folder) => join(folder, 'config')).concat(existing(own))
}

interface Guarded extends Omit<Survey, 'secretFiles'> {
  secrets: string[]
  copies: Map<string, string>
}

function mounts(policy: Policy, view: View, { secrets, rights, gitDirectories, copies }: Guarded): string[] {
  const bind = (option: string) => (path: string) => ({ path, args: [option, path, path] })
  const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory()
  const covers = ['/tmp', ...view.veiled, ...secrets.filter(isFolder)]
  const nearest = (folders: string[], path: string) =>
    Math.max(0, ...folders.filter((folder) => folder !== path && isWithin(folder, path)).map(({ length }) => length))
  const isCovered = (path: string) => nearest(covers, path) > nearest(view.shown, path)

  const masked = secrets.filter((path) => !isCovered(path) && !copies.has(path))
  const emptied = [...view.veiled, ...masked.filter(isFolder)]
  // The private `/tmp` outlasts the command, so no link is left in it.
  const links = view.links.filter(({ path }) => isCovered(path) && nearest(view.veiled, path) > 0)
  const linkPaths = links.map(({ path }) => path)
  const ordered = [
    { path: '/tmp', args: ['--bind', policy.scratch, '/tmp'] },
    ...view.shown.filter(isCovered).map(bind('--ro-bind')),
    ...links
      .filter(({ path }) => nearest(linkPaths, path) === 0)
      .map(({ path, target }) => ({ path, args: ['--symlink', target, path] })),
    // As a mount point, a git directory cannot be swapped for another with hooks of its own.
    ...existing([...policy.writable, ...gitDirectories]).map(bind('--bind')),
    ...[...rights, ...existing(policy.visible ?? []).filter((path) => !isFolder(path))].map(bind('--ro-bind')),
    ...emptied.map((path) => ({ path, args: ['--tmpfs', path] })),
    ...masked.filter((path) => !isFolder(path)).map((path) => ({ path, args: ['--ro-bind', '/dev/null', path] })),
    ...[...copies]
      .filter(([path]) => !isCovered(path) || view.shown.includes(path))
      .map(([path, copy]) => ({ path, args: ['--ro-bind', copy, path] })),
  ]
    // A mount covers the earlier ones below it, so outer ones go first. Of two on one path the later wins.
    .sort((a, b) => a.path.length - b.path.length)
  return [...ordered.flatMap(({ args }) => args), ...emptied.flatMap((folder) => ['--remount-ro', folder])]
}
