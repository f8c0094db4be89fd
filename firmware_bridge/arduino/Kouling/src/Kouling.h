// Voice commands from kouling, on any Arduino Stream. See examples/TwoMotorCar.
#ifndef KOULING_H
#define KOULING_H

#include <Arduino.h>

#include "kouling_link.h"

class Kouling {
 public:
  // `halt` must stop the motors. It is called for the link's own stop (id 0), when the
  // heartbeat ends and at each handshake. `run` is called at most once for any other command.
  Kouling(Stream &port, uint32_t fingerprint, void (*run)(uint16_t id), void (*halt)())
      : port_(port), run_(run), halt_(halt) {
    kouling_init(&link_, fingerprint);
  }

  // Optional, for a display or a lamp.
  void (*onStatus)(const char *word) = nullptr;
  void (*onAccuracy)(uint32_t correct, uint32_t total) = nullptr;

  bool connected() const { return link_.connected; }

  // Call on every pass of loop(): the watchdog runs here, so the sketch must not use delay().
  void poll() {
    dispatch(kouling_tick(&link_, millis()));
    // Only the bytes here already, so that a flood cannot starve the rest of loop().
    for (int waiting = port_.available(); waiting > 0; waiting--) {
      dispatch(kouling_feed(&link_, port_.read(), millis()));
      if (link_.reply_length) port_.write(link_.reply, link_.reply_length);
    }
  }

 private:
  void dispatch(kouling_event event) {
    if (event == KOULING_HALT || (event == KOULING_COMMAND && link_.command == KOULING_STOP_ID)) {
      halt_();
    } else if (event == KOULING_COMMAND) {
      run_(link_.command);
    } else if (event == KOULING_STATUS && onStatus) {
      onStatus(link_.status);
    } else if (event == KOULING_ACCURACY && onAccuracy) {
      onAccuracy(link_.correct, link_.total);
    }
  }

  Stream &port_;
  void (*run_)(uint16_t id);
  void (*halt_)();
  kouling_link link_;
};

#endif
