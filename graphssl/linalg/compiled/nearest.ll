; The inner loop of the neighbour search. A panel is a vector's width of points, stored column by column, so that one
; query meets them all in each instruction. Distances come from differences, so they lose no digits to cancellation, and
; each is summed in the same order whatever the other queries are.

; For each cell c, offer its points members[member_starts[c]:member_starts[c + 1]] to the lists of the queries
; askers[asker_starts[c]:asker_starts[c + 1]]. A list holds the `count` least squared distances so far, in ascending
; order, and their rows, to which first_row is added. Of equal distances, the one offered earlier comes first. Lists are
; padded to whole vectors, and the padding means nothing. `panel` is room for one panel.
define void @keep_nearest(i64 %n_cells, i64 %n_columns, i64 %count, i64 %first_row, ptr %queries, ptr %askers,
                          ptr %asker_starts, ptr %points, ptr %members, ptr %member_starts, ptr %panel,
                          ptr %distances, ptr %rows) {
entry:
  %found = alloca [64 x $row], align 64
  br label %test_cell

test_cell:
  %c = phi i64 [0, %entry], [%next_c, %cell], [%next_c, %test_panel]
  %next_c = add i64 %c, 1
  %more_cells = icmp slt i64 %c, %n_cells
  br i1 %more_cells, label %cell, label %exit

cell:
  %first_asker = call i64 @item(ptr %asker_starts, i64 %c)
  %end_asker = call i64 @item(ptr %asker_starts, i64 %next_c)
  %first_member = call i64 @item(ptr %member_starts, i64 %c)
  %end_member = call i64 @item(ptr %member_starts, i64 %next_c)
  %is_asked = icmp slt i64 %first_asker, %end_asker
  br i1 %is_asked, label %test_panel, label %test_cell

test_panel:
  %m = phi i64 [%first_member, %cell], [%next_m, %block]
  %next_m = add i64 %m, $width
  %members_left = sub i64 %end_member, %m
  %more_panels = icmp sgt i64 %members_left, 0
  br i1 %more_panels, label %fill_panel, label %test_cell

fill_panel:
  %n_lanes = call i64 @llvm.smin.i64(i64 %members_left, i64 $width)
  %in_panel = getelementptr i32, ptr %members, i64 %m
  call void @pack(i64 %n_lanes, i64 %n_columns, ptr %in_panel, ptr %points, ptr %panel)
  br label %block

block:
  %a = phi i64 [%first_asker, %fill_panel], [%next_a, %block]
  %askers_left = sub i64 %end_asker, %a
  %n_askers = call i64 @llvm.smin.i64(i64 %askers_left, i64 64)
  %in_block = getelementptr i32, ptr %askers, i64 %a
  call void @measure(i64 %n_askers, i64 %n_columns, ptr %in_block, ptr %queries, ptr %panel, ptr %found)
  call void @offer(i64 %n_askers, i64 %n_lanes, i64 %count, i64 %first_row, ptr %in_block, ptr %in_panel, ptr %found,
                   ptr %distances, ptr %rows)
  %next_a = add i64 %a, 64
  %more_blocks = icmp slt i64 %next_a, %end_asker
  br i1 %more_blocks, label %block, label %test_panel

exit:
  ret void
}

define private i64 @item(ptr %array, i64 %i) {
  %at = getelementptr i32, ptr %array, i64 %i
  %narrow = load i32, ptr %at
  %value = sext i32 %narrow to i64
  ret i64 %value
}

; panel[c][lane] = points[members[lane]][c], for lane < n_lanes. Reading the rows side by side overlaps their cache misses.
define private void @pack(i64 %n_lanes, i64 %n_columns, ptr %members, ptr %points, ptr %panel) {
entry:
  br label %column

column:
  %c = phi i64 [0, %entry], [%next_c, %finish_column]
  %source = getelementptr $number, ptr %points, i64 %c
  br label %lane

lane:
  %l = phi i64 [0, %column], [%next_l, %lane]
  %member_at = getelementptr i32, ptr %members, i64 %l
  %narrow = load i32, ptr %member_at
  %member = zext i32 %narrow to i64
  %start = mul i64 %member, %n_columns
  %from = getelementptr $number, ptr %source, i64 %start
  %value = load $number, ptr %from
  %to = getelementptr [$width x $number], ptr %panel, i64 %c, i64 %l
  store $number %value, ptr %to
  %next_l = add i64 %l, 1
  %more_lanes = icmp slt i64 %next_l, %n_lanes
  br i1 %more_lanes, label %lane, label %finish_column

finish_column:
  %next_c = add i64 %c, 1
  %more_columns = icmp slt i64 %next_c, %n_columns
  br i1 %more_columns, label %column, label %exit

exit:
  ret void
}

; found[a] = the squared distances from query askers[a] to the panel's points. Four queries share each load of the
; panel, and the last query stands in for those past the end.
define private void @measure(i64 %n_askers, i64 %n_columns, ptr %askers, ptr %queries, ptr %panel, ptr %found) {
entry:
  %last = sub i64 %n_askers, 1
  br label %four

four:
  %a0 = phi i64 [0, %entry], [%next_a, %finish_four]
  %asker0_at = getelementptr i32, ptr %askers, i64 %a0
  %narrow0 = load i32, ptr %asker0_at
  %asker0 = zext i32 %narrow0 to i64
  %start0 = mul i64 %asker0, %n_columns
  %query0 = getelementptr $number, ptr %queries, i64 %start0
  %after1 = add i64 %a0, 1
  %a1 = call i64 @llvm.smin.i64(i64 %after1, i64 %last)
  %asker1_at = getelementptr i32, ptr %askers, i64 %a1
  %narrow1 = load i32, ptr %asker1_at
  %asker1 = zext i32 %narrow1 to i64
  %start1 = mul i64 %asker1, %n_columns
  %query1 = getelementptr $number, ptr %queries, i64 %start1
  %after2 = add i64 %a0, 2
  %a2 = call i64 @llvm.smin.i64(i64 %after2, i64 %last)
  %asker2_at = getelementptr i32, ptr %askers, i64 %a2
  %narrow2 = load i32, ptr %asker2_at
  %asker2 = zext i32 %narrow2 to i64
  %start2 = mul i64 %asker2, %n_columns
  %query2 = getelementptr $number, ptr %queries, i64 %start2
  %after3 = add i64 %a0, 3
  %a3 = call i64 @llvm.smin.i64(i64 %after3, i64 %last)
  %asker3_at = getelementptr i32, ptr %askers, i64 %a3
  %narrow3 = load i32, ptr %asker3_at
  %asker3 = zext i32 %narrow3 to i64
  %start3 = mul i64 %asker3, %n_columns
  %query3 = getelementptr $number, ptr %queries, i64 %start3
  br label %column

column:
  %c = phi i64 [0, %four], [%next_c, %column]
  %sum0 = phi $row [zeroinitializer, %four], [%next_sum0, %column]
  %sum1 = phi $row [zeroinitializer, %four], [%next_sum1, %column]
  %sum2 = phi $row [zeroinitializer, %four], [%next_sum2, %column]
  %sum3 = phi $row [zeroinitializer, %four], [%next_sum3, %column]
  %y_at = getelementptr $row, ptr %panel, i64 %c
  %y = load $row, ptr %y_at, align 4
  %x0_at = getelementptr $number, ptr %query0, i64 %c
  %x0 = load <1 x $number>, ptr %x0_at, align 4
  %xs0 = shufflevector <1 x $number> %x0, <1 x $number> poison, <$width x i32> zeroinitializer
  %difference0 = fsub $row %xs0, %y
  %square0 = fmul contract $row %difference0, %difference0
  %next_sum0 = fadd contract $row %sum0, %square0
  %x1_at = getelementptr $number, ptr %query1, i64 %c
  %x1 = load <1 x $number>, ptr %x1_at, align 4
  %xs1 = shufflevector <1 x $number> %x1, <1 x $number> poison, <$width x i32> zeroinitializer
  %difference1 = fsub $row %xs1, %y
  %square1 = fmul contract $row %difference1, %difference1
  %next_sum1 = fadd contract $row %sum1, %square1
  %x2_at = getelementptr $number, ptr %query2, i64 %c
  %x2 = load <1 x $number>, ptr %x2_at, align 4
  %xs2 = shufflevector <1 x $number> %x2, <1 x $number> poison, <$width x i32> zeroinitializer
  %difference2 = fsub $row %xs2, %y
  %square2 = fmul contract $row %difference2, %difference2
  %next_sum2 = fadd contract $row %sum2, %square2
  %x3_at = getelementptr $number, ptr %query3, i64 %c
  %x3 = load <1 x $number>, ptr %x3_at, align 4
  %xs3 = shufflevector <1 x $number> %x3, <1 x $number> poison, <$width x i32> zeroinitializer
  %difference3 = fsub $row %xs3, %y
  %square3 = fmul contract $row %difference3, %difference3
  %next_sum3 = fadd contract $row %sum3, %square3
  %next_c = add i64 %c, 1
  %more_columns = icmp ne i64 %next_c, %n_columns
  br i1 %more_columns, label %column, label %finish_four

finish_four:
  %out = getelementptr $row, ptr %found, i64 %a0
  %out0 = getelementptr [4 x $row], ptr %out, i64 0, i64 0
  store $row %next_sum0, ptr %out0
  %out1 = getelementptr [4 x $row], ptr %out, i64 0, i64 1
  store $row %next_sum1, ptr %out1
  %out2 = getelementptr [4 x $row], ptr %out, i64 0, i64 2
  store $row %next_sum2, ptr %out2
  %out3 = getelementptr [4 x $row], ptr %out, i64 0, i64 3
  store $row %next_sum3, ptr %out3
  %next_a = add i64 %a0, 4
  %more_askers = icmp slt i64 %next_a, %n_askers
  br i1 %more_askers, label %four, label %exit

exit:
  ret void
}

; Insert the first n_lanes distances of found[a] into the list of query askers[a], where they are near enough.
define private void @offer(i64 %n_askers, i64 %n_lanes, i64 %count, i64 %first_row, ptr %askers, ptr %members,
                           ptr %found, ptr %distances, ptr %rows) {
entry:
  %last = sub i64 %count, 1
  %last_padded = or i64 %last, $last_lane
  %stride = add i64 %last_padded, 1
  %past_lanes = shl i64 1, %n_lanes
  %all_lanes = sub i64 %past_lanes, 1
  br label %asker

asker:
  %a = phi i64 [0, %entry], [%next_a, %finish_asker]
  %asker_at = getelementptr i32, ptr %askers, i64 %a
  %narrow = load i32, ptr %asker_at
  %query = zext i32 %narrow to i64
  %start = mul i64 %query, %stride
  %list = getelementptr $number, ptr %distances, i64 %start
  %bound_at = getelementptr $number, ptr %list, i64 %last
  %offered_at = getelementptr $row, ptr %found, i64 %a
  %offered = load $row, ptr %offered_at
  br label %compare

; Most points are too far, so one comparison usually turns the whole panel away.
compare:
  %untried = phi i64 [%all_lanes, %asker], [%other_lanes, %shift]
  %bound = load <1 x $number>, ptr %bound_at, align 4
  %bounds = shufflevector <1 x $number> %bound, <1 x $number> poison, <$width x i32> zeroinitializer
  %is_near = fcmp olt $row %offered, %bounds
  %near_bits = bitcast <$width x i1> %is_near to i$width
  %near_lanes = zext i$width %near_bits to i64
  %lanes = and i64 %near_lanes, %untried
  %has_lane = icmp ne i64 %lanes, 0
  br i1 %has_lane, label %insert, label %finish_asker

insert:
  %lane = call i64 @llvm.cttz.i64(i64 %lanes, i1 true)
  %below = sub i64 %lanes, 1
  %other_lanes = and i64 %lanes, %below
  %new_at = getelementptr $number, ptr %offered_at, i64 %lane
  %new = load <1 x $number>, ptr %new_at, align 4
  %news = shufflevector <1 x $number> %new, <1 x $number> poison, <$width x i32> zeroinitializer
  %member_at = getelementptr i32, ptr %members, i64 %lane
  %member = load i32, ptr %member_at
  %offset = trunc i64 %first_row to i32
  %new_row = add i32 %member, %offset
  %first_lane = insertelement <$width x i32> poison, i32 %new_row, i32 0
  %new_rows = shufflevector <$width x i32> %first_lane, <$width x i32> poison, <$width x i32> zeroinitializer
  %list_rows = getelementptr i32, ptr %rows, i64 %start
  br label %shift

; A place keeps its entry, or takes the new one or the entry before it. Unlike a heap, that needs no branch.
shift:
  %v = phi i64 [0, %insert], [%next_v, %shift]
  %earlier = phi $row [zeroinitializer, %insert], [%old, %shift]
  %earlier_rows = phi <$width x i32> [zeroinitializer, %insert], [%old_rows, %shift]
  %old_at = getelementptr $number, ptr %list, i64 %v
  ; Volatile, or LLVM would turn the stores below into masked stores, which are slow on some processors.
  %old = load volatile $row, ptr %old_at, align 4
  %old_rows_at = getelementptr i32, ptr %list_rows, i64 %v
  %old_rows = load volatile <$width x i32>, ptr %old_rows_at, align 4
  %before = shufflevector $row %earlier, $row %old, <$width x i32> $lanes_before
  %rows_before = shufflevector <$width x i32> %earlier_rows, <$width x i32> %old_rows, <$width x i32> $lanes_before
  %moves_up = fcmp ogt $row %before, %news
  %incoming = select <$width x i1> %moves_up, $row %before, $row %news
  %incoming_rows = select <$width x i1> %moves_up, <$width x i32> %rows_before, <$width x i32> %new_rows
  %gives_way = fcmp ogt $row %old, %news
  %kept = select <$width x i1> %gives_way, $row %incoming, $row %old
  %kept_rows = select <$width x i1> %gives_way, <$width x i32> %incoming_rows, <$width x i32> %old_rows
  store $row %kept, ptr %old_at, align 4
  store <$width x i32> %kept_rows, ptr %old_rows_at, align 4
  %next_v = add i64 %v, $width
  %more_vectors = icmp slt i64 %next_v, %stride
  br i1 %more_vectors, label %shift, label %compare

finish_asker:
  %next_a = add i64 %a, 1
  %more_askers = icmp slt i64 %next_a, %n_askers
  br i1 %more_askers, label %asker, label %exit

exit:
  ret void
}

declare i64 @llvm.cttz.i64(i64, i1)
declare i64 @llvm.smin.i64(i64, i64)
