import type { Platform, SystemCalls } from './interface'
import { unix } from './unix'

/** These folders of the data volume are also at the root, by firmlinks, which `realpath` does not see through. */
const DATA_VOLUME =
  /^\/+System\/+Volumes\/+Data(?=\/+(Users|Applications|Library|Volumes|private|opt|usr\/local)(\/|$))/i

export function macos(system: SystemCalls): Platform {
  return {
    ...unix(system, 'darwin'),
    sandbox: 'seatbelt',

    usualPath: (path) => path.replace(DATA_VOLUME, ''),
    dataFolder: 'Library/Application Support/Offshoot',
    cpOptions: ['-RPpc'],

    browserOpener: ['open'],
    editorFolders: () =>
      ['Visual Studio Code', 'Cursor'].map((app) => `/Applications/${app}.app/Contents/Resources/app/bin`),
    terminalOpeners: (_, folder) => [['/usr/bin/open', '-a', 'Terminal', folder]],
    hasDock: true,
    trayIconWidth: 18,
    notificationsReadMarkup: false,
    notificationAdvice:
      'macOS shows notifications only from an app that is signed, and allowed in System Settings → Notifications.',
  }
}
