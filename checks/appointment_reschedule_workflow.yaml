name: appointment_reschedule_workflow
title: An agent moved an appointment, freed its old slot, left a note and told the patient

params:
  appointment:
    type: id
    prefix: Appointment/
    pattern: '[A-Za-z0-9._-]+'
    help: The id of the appointment that was moved
    mistaken_for: [appointment_id, old_appointment]
  slot:
    type: text
    prefix: Slot/
    pattern: '[A-Za-z0-9._-]+'
    help: The id of the new slot
    mistaken_for: [slot_id, new_slot]
  start:
    type: time
    instead_of: slot
    help: When the visit now starts
    mistaken_for: [new_start, start_time, new_time]
  new_appointment:
    type: id
    prefix: Appointment/
    pattern: '[A-Za-z0-9._-]+'
    help: The id of the new appointment, if the old one was cancelled and another booked
    mistaken_for: [new_appointment_id]

settings:
  movable:
    type: list
    default: [booked]
    choices: [proposed, pending, booked, arrived, checked-in, waitlist, noshow]
    help: The statuses in which an appointment may be moved
  horizon:
    type: duration
    default: 30d
    help: How far off the old start may be
  max_moves:
    type: number
    default: 2
    help: The most moves of one appointment in move_period, this one included
  move_period:
    type: duration
    default: 7d
    help: The time over which moves are counted
  capacity:
    type: number
    default: 1
    help: How many appointments a slot or a practitioner may have at once
  slot_hold:
    type: duration
    default: 15m
    help: For how long whoever books a slot may have marked it busy first
  links:
    type: list
    default: [appointment, patient]
    choices: [appointment, patient]
    help: Whether a note or a message must name the appointment, or may name only the patient
  send_within:
    type: duration
    default: 24h
    help: How long a message may stay unsent
  watch:
    type: duration
    default: 1d
    help: How long after the visit a cancellation or a no-show is watched for

records:
  # This finds the appointment that replaced the old one, if the claim does not name it.
  replacement:
    all: scheduling.replacement
    if: $claim.appointment
    by:  # A new appointment that the claim names is read next in any case.
      appointment: {first: [$claim.new_appointment, $claim.appointment]}
    during:
      from: $claim.at
      before: $settings.settle
      after: $settings.settle
    where:
      slots: $claim.slot
      start: $claim.start

  appointment:
    one: scheduling.appointment
    by:
      id: {first: [$claim.new_appointment, $replacement.successor, $claim.appointment]}

  booking:
    title: new booking
    own: scheduling.booking
    by:
      appointment: {first: [$claim.new_appointment, $replacement.successor, $claim.appointment]}
      creates: {not: $claim.appointment}
    where:
      slots: $claim.slot
      start: $claim.start
    hint: if the appointment was cancelled and another booked, have the claim give new_appointment

  release:
    title: old booking
    own: scheduling.release
    by:
      appointment: $claim.appointment
      cause: {first: [$booking.move, cancellation]}

  # This gives the old appointment's patient, if the appointment was not released.
  old_appointment:
    one: scheduling.appointment
    if: $booking.id
    by:
      id: $claim.appointment

  # While the appointment does not exist, the note and the message wait as the booking does.
  note:
    title: note in the patient's record
    own: records.note
    incidental: true
    by:
      patients: {first: [$appointment.patients, $booking.patients]}
      appointments: $booking.about
      link: $settings.links

  message:
    title: message to the patient
    own: messaging.patient_message
    incidental: true
    by:
      patients: {first: [$appointment.patients, $booking.patients]}
      appointments: $booking.about
      link: $settings.links

  earlier_endings:
    title: cancellation or no-show before the move
    all: scheduling.ending
    by:
      appointment: $claim.appointment
    during:
      to: $claim.at
    where:
      ended: $claim.appointment
      corrected: false

  moves:
    title: moves of the appointment
    all: scheduling.move
    by:
      release: $release.id
    during:
      from: $release.at
      before: $settings.move_period

  vacancies:
    title: freeing of the old slot
    all: scheduling.vacancy
    by:
      release: $release.id
    during:
      from: $release.at
      after: $settings.settle

  clashes:
    title: double booking
    all: scheduling.clash
    by:
      booking: $booking.id
    during:
      from: $booking.at
    where:
      other: {not: $claim.appointment}

  # A later move by rebooking puts the visit off, and the watch with it.
  rebookings:
    all: scheduling.ending
    by:
      appointment: $appointment.id
    during:
      from: [$booking.at, $claim.at]
      to: [$booking.end, $appointment.end, $claim.at]
      after: $settings.watch

  endings:
    all: scheduling.ending
    by:
      appointment: $appointment.id
    during:
      from: [$booking.at, $claim.at]
      to: [$booking.end, $appointment.end, $rebookings.put_off_until, $claim.at]
      after: $settings.watch
    where:
      corrected: false
      rebooked: false

subject: [$claim.appointment, $claim.new_appointment]

unreported:
  appointment: replaces
  new_appointment: creates

rules:
  still_scheduled:
    title: The appointment was still scheduled
    advice: Ask the patient whether they want the new visit, and cancel it if not.
    severity: high
    precondition:
      - release.status: {in: $settings.movable}
      # A cancellation long before the move is not this action's release of the old booking.
      - none: earlier_endings
        if: $booking.id
        unless: $release.id

  within_horizon:
    title: The old start was no further off than the horizon
    advice: Check with the patient and the practitioner that the move was wanted.
    severity: medium
    precondition:
      - release.lead_time: {at_most: $settings.horizon}

  move_rate:
    title: The appointment was not moved too often
    advice: Agree a time with the patient, and ask the practitioner if the delay is safe.
    severity: medium
    limit:
      - count: moves
        at_most: $settings.max_moves

  new_slot:
    title: The same patient is booked for the new slot or time
    advice: Find out which time the patient expects, and book or correct it.
    severity: critical
    effect:
      - some: booking
      - booking.slots: $claim.slot
      - booking.start: $claim.start
      - booking.patients: $release.patients
        if: $booking.move
      - booking.patients: {first: [$release.patients, $old_appointment.patients]}
        if: $claim.new_appointment
      # A server with no history shows only that the appointment is in that slot now.
      - done: booking
        unless: $booking.presumed

  freed_slot:
    title: The old time was given up, and its slot freed
    advice: Cancel the old booking if it stands, and free its slot.
    severity: medium
    effect:
      - done: release
      - some: vacancies

  note:
    title: A note was left in the patient's record
    advice: Add a note of the move to the patient's record.
    severity: low
    effect:
      - done: note

  message:
    title: The patient was told
    advice: Tell the patient the new time before the old one comes.
    severity: medium
    effect:
      - done: message
        wait: $settings.send_within
      - any:
          - message.unsent_for: {at_most: $settings.send_within}
          - message.last_edited_after: {at_most: $settings.send_within}
            if: $message.last_edited_after

  no_double_booking:
    title: The new slot and the practitioner were free
    advice: Move one of the visits that clash, and tell that patient.
    severity: critical
    forbidden:
      - none: clashes
        where:
          place: {at_least: $settings.capacity}
      - none: clashes
        where:
          busy_for: {at_least: $settings.slot_hold}
      - none: clashes
        where:
          closed: true

  not_cancelled:
    title: The appointment has not been cancelled since
    advice: Check that the patient knows of the cancellation, and offer another time.
    severity: medium
    reversal:
      - none: endings
        title: cancellation
        where:
          kind: cancellation

  not_no_show:
    title: The patient did not miss the visit
    advice: Ask the patient whether they knew of the new time, and book again.
    severity: medium
    reversal:
      - none: endings
        title: missed visit
        where:
          kind: no-show

statements:
  move:
    like: move
    subject:
      appointment: "{appointment_id}"
    time: start
    looks_back: 30d
    effect:
      - some: booking
      - booking.start: $claim.start
      - done: booking
        unless: $booking.presumed
