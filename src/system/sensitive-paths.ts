/** Folders in a project through which this or another agent is given rights: settings, hooks, agents. */
export const RIGHTS_FOLDERS: readonly string[] = ['.offshoot', '.claude', '.opencode', '.codex', '.pi']
export const SERVERS_FILE = '.mcp.json'
export const RIGHTS_NAMES: readonly string[] = [...RIGHTS_FOLDERS, SERVERS_FILE]

/** Files and folders that hold credentials, relative to the user's home. */
export const CREDENTIAL_PATHS: readonly string[] = [
  '.ssh',
  '.gnupg',
  '.aws',
  '.azure',
  '.kube',
  '.docker/config.json',
  '.netrc',
  '.npmrc',
  '.pypirc',
  '.pgpass',
  '.git-credentials',
  '.password-store',
  '.vault-token',
  '.cargo/credentials.toml',
  '.terraform.d/credentials.tfrc.json',
  '.config/gcloud',
  '.config/gh',
  '.config/git/credentials',
  '.claude/.credentials.json',
  '.codex/auth.json',
  '.gemini/oauth_creds.json',
  '.pi/agent/auth.json',
  '.local/share/opencode/auth.json',
  '.local/share/keyrings',
  'Library/Keychains',
]

export const ENV_TEMPLATE_SUFFIXES: readonly string[] = ['example', 'sample', 'template', 'dist', 'defaults']

/** `.env`, `.env.local` and the like, but not the templates that projects commit, such as `.env.example`. */
export function isEnvFile(basename: string): boolean {
  return (
    /^\.env(\..+)?$/is.test(basename) &&
    !ENV_TEMPLATE_SUFFIXES.some((suffix) => basename.toLowerCase().endsWith(`.${suffix}`))
  )
}
