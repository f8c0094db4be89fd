/* The controller's end of the kouling protocol (docs/protocol.md), in portable C99.
 * It uses no heap, clock or port of its own. On an Arduino, use Kouling.h instead. */
#ifndef KOULING_LINK_H
#define KOULING_LINK_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KOULING_VERSION 1
#define KOULING_WATCHDOG_MS 600
#define KOULING_MAX_FRAME 62 /* with its newline */
#define KOULING_MAX_REPLY 40
#define KOULING_ANY_LIST 0 /* a fingerprint that accepts every command list */
#define KOULING_STOP_ID 0

typedef enum {
  KOULING_NOTHING,
  KOULING_HALT,    /* a session began or ended: stop the motors */
  KOULING_COMMAND, /* run `command` */
  KOULING_STATUS,  /* read `status` before the next byte is fed */
  KOULING_ACCURACY /* read `correct` and `total` */
} kouling_event;

typedef struct {
  /* Set by kouling_feed. */
  uint16_t command;
  const char *status;
  uint32_t correct, total;
  char reply[KOULING_MAX_REPLY];
  uint8_t reply_length;
  bool connected;

  /* Private. */
  uint32_t fingerprint, nonce, session, last_frame_ms;
  uint16_t number;
  char line[KOULING_MAX_FRAME];
  uint8_t line_length;
} kouling_link;

void kouling_init(kouling_link *link, uint32_t fingerprint);

/* Call on every pass of the main loop. Returns KOULING_HALT once when the heartbeat ends. */
kouling_event kouling_tick(kouling_link *link, uint32_t now_ms);

/* Call with each byte received. Act on the event, then write `reply_length` bytes of `reply`. */
kouling_event kouling_feed(kouling_link *link, uint8_t byte, uint32_t now_ms);

#ifdef __cplusplus
}
#endif

#endif
