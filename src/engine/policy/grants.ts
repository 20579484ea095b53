import { posix } from 'node:path'
import type { Grant } from '../../protocol/permissions'
import { launchesNext } from '../../system/tools'

const names = (...lists: string[]) => new Set(lists.join(' ').split(' '))

/** Programs that do whatever their arguments say, so that one use tells nothing about the next. */
const ARGUMENT_DRIVEN = names(
  // They remove, overwrite or expose files.
  'rm rmdir unlink shred trash rimraf del-cli shx mv cp ln link install dd tee truncate patch split csplit',
  'chmod chown chgrp chattr chflags setfacl xattr ditto tar bsdtar cpio pax zip unzip 7z 7za',
  'gzip gunzip bzip2 bunzip2 xz unxz zstd ed ex sd rename',
  // They show what files hold.
  'cat bat tac nl head tail less more grep egrep fgrep zgrep rg ag ack fd cut paste join sort uniq comm cmp diff rev fold',
  'fmt pr column expand strings od xxd hexdump base32 base64 iconv zcat bzcat xzcat jq yq openssl gpg age printenv',
  // They send or fetch.
  'curl wget http https xh aria2c nc ncat netcat socat telnet ftp sftp scp rsync rclone mail sendmail dig nslookup ping',
  // They act on the machine, a database or an account.
  'kill pkill killall open xdg-open systemctl launchctl service crontab at mount umount diskutil defaults security',
  'mysql mariadb mongo mongosh redis-cli dropdb pg_dump pg_restore gh glab aws gcloud gsutil az kubectl helm terraform',
  'tofu pulumi docker podman fly flyctl heroku vercel netlify wrangler firebase',
)
/** Every other use of git can publish, discard work, or show what a file once held. */
const ROUTINE_GIT = names('add commit status merge cherry-pick revert')
const PUBLISHING = names('publish unpublish deprecate yank owner token push upload')

export function isCommandGrant({ tool }: Grant): boolean {
  return tool === 'bash' || tool === 'unsandboxed'
}

/** Whether this is a pattern for a program whose effect lies in its arguments. Such a grant is never offered or obeyed. */
export function isTooWide(grant: Grant): boolean {
  if (!isCommandGrant(grant) || grant.exact || !grant.pattern.endsWith(' *')) return false
  const words = grant.pattern.split(' ').slice(0, -1)
  const [program = '', ...rest] = words.map((word) =>
    posix
      .basename(word)
      .toLowerCase()
      .replace(/\.exe$/, ''),
  )
  if (program === 'git') return !ROUTINE_GIT.has(rest[0] ?? '')
  const launched = rest.find((_, index) => launchesNext([program, ...rest.slice(0, index)]))
  return ARGUMENT_DRIVEN.has(launched ?? program) || rest.some((word) => PUBLISHING.has(word))
}
