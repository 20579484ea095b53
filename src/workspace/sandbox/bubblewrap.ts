import { existsSync, statSync } from 'node:fs'
import { basename, dirname, join, relative } from 'node:path'
import { isWithin } from '../../system/paths'
import { quarantine } from '../../system/quarantine'
import { removeFolder } from '../../system/remove-folder'
import { RIGHTS_FOLDERS, SERVERS_FILE } from '../../system/sensitive-paths'
import { maskForGit } from './git-masks'
import { clearWay, placeLink, settingsWithoutLogins } from './home'
import { holdPlaceholders } from './placeholders'
import { type Backend, existing, GIT_CONTROLS, neededProgram, type Policy, scratchEnvironment } from './policy'
import { unixSocketFilter } from './seccomp'
import { repositoryOf, type Survey, surveyView } from './survey'
import { type View, viewOf } from './view'

const ISOLATION = ['--unshare-all', '--die-with-parent', '--cap-drop', 'ALL', '--seccomp', '9']
const SYSTEM = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc']
/** Bubblewrap takes its filter from a descriptor, and a terminal passes none on. */
const WITH_FILTER = 'filter=$1; shift; { printf "$filter" | "$@" 9<&0 <&8 8<&-; } 8<&0'

export const bubblewrap: Backend = async (launch, policy) => {
  const program = neededProgram('bwrap', 'bubblewrap')
  neededProgram('nsenter', 'util-linux')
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

  // Beside the temp folder, where no command can swap one. A stand-in for git comes later, and so wins.
  const copies = new Map([
    ...settingsWithoutLogins(found.secretFiles.filter(isOwn), dirname(policy.scratch)),
    ...masks.copies,
  ])

  const options = [
    ...ISOLATION,
    ...(policy.network || policy.enter ? ['--share-net'] : []),
    ...SYSTEM,
    ...mounts(policy, view, { secrets, gitDirectories, rights: locked, copies }),
    ...['--chdir', launch.cwd],
  ]
  return {
    argv: [
      '/bin/sh',
      '-c',
      WITH_FILTER,
      'sh',
      filter,
      ...(policy.enter ?? []),
      program,
      ...options,
      '--',
      ...launch.argv,
    ],
    cwd: launch.cwd,
    env: { ...masks.env, ...scratchEnvironment(policy.scratch) },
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

interface Mount {
  path: string
  option: '--bind' | '--ro-bind' | '--tmpfs' | '--symlink'
  source?: string
  /** Its source is one of the run's throw-away folders. */
  isScratch?: boolean
}

const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory()

function mounts(policy: Policy, view: View, { secrets, rights, gitDirectories, copies }: Guarded): string[] {
  const bind =
    (option: Mount['option']) =>
    (path: string): Mount => ({ path, option, source: path })
  const standIn = (path: string, source: string): Mount => ({ path, option: '--bind', source, isScratch: true })
  const covers = ['/tmp', ...view.veiled, ...secrets.filter(isFolder)]
  const nearest = (folders: string[], path: string) =>
    Math.max(0, ...folders.filter((folder) => folder !== path && isWithin(folder, path)).map(({ length }) => length))
  const isCovered = (path: string) => nearest(covers, path) > nearest(view.shown, path)

  const { scratch, scratchHome } = policy
  const [home] = existing(policy.userHomes.slice(0, 1)).filter((path) => scratchHome && view.veiled.includes(path))
  const masked = secrets.filter((path) => !isCovered(path) && !copies.has(path))
  const emptied = [...view.veiled.filter((path) => path !== home), ...masked.filter(isFolder)]
  // The private `/tmp` outlasts the command, so no link is left in it.
  const links = view.links.filter(({ path }) => isCovered(path) && nearest(view.veiled, path) > 0)
  const linkPaths = links.map(({ path }) => path)
  const all: Mount[] = [
    standIn('/tmp', scratch),
    standIn(scratch, scratch),
    ...(home && scratchHome ? [standIn(home, scratchHome)] : []),
    ...view.shown.filter(isCovered).map(bind('--ro-bind')),
    ...links
      .filter(({ path }) => nearest(linkPaths, path) === 0)
      .map(({ path, target }): Mount => ({ path, option: '--symlink', source: target })),
    ...(policy.copies ?? []).flatMap(({ original, folder, shared }) => [
      standIn(original, folder),
      ...shared.map(({ source, inner }): Mount => ({ path: join(original, inner), option: '--ro-bind', source })),
    ]),
    // As a mount point, a git directory cannot be swapped for another with hooks of its own.
    ...existing([...policy.writable, ...gitDirectories]).map(bind('--bind')),
    ...[...rights, ...existing(policy.visible ?? []).filter((path) => !isFolder(path))].map(bind('--ro-bind')),
    ...emptied.map((path): Mount => ({ path, option: '--tmpfs' })),
    ...masked
      .filter((path) => !isFolder(path))
      .map((path): Mount => ({ path, option: '--ro-bind', source: '/dev/null' })),
    ...[...copies]
      .filter(([path]) => !isCovered(path) || view.shown.includes(path))
      .map(([path, source]): Mount => ({ path, option: '--ro-bind', source })),
  ]
  // A mount covers the earlier ones below it, so outer ones go first. Of two on one path the later wins.
  all.sort((a, b) => a.path.length - b.path.length)
  return [...all.flatMap(prepare), ...emptied.flatMap((folder) => ['--remount-ro', folder])]
}

/** Gives a mount's arguments. In a folder that earlier commands could write, its place is made here, through no link. */
function prepare({ path, option, source }: Mount, index: number, all: Mount[]): string[] {
  const around = all.findLast((outer, at) => at < index && isWithin(outer.path, path))
  if (around?.isScratch && around.source && around.path !== path) {
    const inner = relative(around.path, path)
    if (option === '--symlink' && source) {
      placeLink(around.source, inner, source)
      return []
    }
    clearWay(around.source, inner, !source || isFolder(source) ? 'folder' : 'file')
  }
  return source ? [option, source, path] : [option, path]
}
